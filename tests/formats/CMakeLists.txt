sonde_test(formats SOURCES open_test.cpp USES sonde_formats)
