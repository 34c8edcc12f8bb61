sonde_python_test(benchmarks ENVIRONMENT STOPWATCH=$<TARGET_FILE:bench_stopwatch>)
