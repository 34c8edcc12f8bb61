sonde_test(channel SOURCES injection_test.cpp ring_test.cpp USES sonde_channel)
