sonde_python_test(layout)
