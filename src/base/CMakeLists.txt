sonde_library(base SOURCES error.cpp file.cpp mapping.cpp similar.cpp text.cpp units.cpp
  USES absl::strings fmt::fmt PkgConfig::utf8proc)
