sonde_test(base SOURCES similar_test.cpp units_test.cpp USES sonde_base)
