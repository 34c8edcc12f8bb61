sonde_test(model SOURCES catalog_test.cpp USES sonde_model)
