sonde_library(formats SOURCES formats.cpp input.cpp open.cpp USES sonde_store absl::strings)
