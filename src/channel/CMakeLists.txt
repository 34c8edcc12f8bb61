sonde_library(channel IN_PROGRAM SOURCES injection.cpp sampling_event.cpp settings.cpp)
