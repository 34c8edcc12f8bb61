sonde_test(base SOURCES units_test.cpp USES sonde_base)
