sonde_library(cli
  SOURCES
    command.cpp
    commands.cpp
    console.cpp
    help.cpp
    parse.cpp
    run_summary.cpp
  USES
    sonde_report
    CLI11::CLI11)

add_executable(sonde main.cpp)
target_link_libraries(sonde PRIVATE sonde_cli)
target_compile_definitions(sonde PRIVATE SONDE_VERSION="${PROJECT_VERSION}")
# Each shared library that is loaded for nothing delays every start.
target_link_options(sonde PRIVATE LINKER:--as-needed)
set_target_properties(sonde PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
sonde_set_warnings(sonde)
sonde_set_sanitizers(sonde)
