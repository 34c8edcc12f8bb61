sonde_python_test(tools)
