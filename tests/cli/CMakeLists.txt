sonde_test(cli SOURCES parse_test.cpp USES sonde_cli)
