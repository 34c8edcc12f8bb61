sonde_library(report SOURCES text.cpp USES sonde_model PkgConfig::utf8proc)
