sonde_library(base SOURCES error.cpp file.cpp mapping.cpp units.cpp USES fmt::fmt)
