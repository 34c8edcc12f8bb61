include(outside/sources.cmake OPTIONAL)

sonde_library(record
  SOURCES
    async_lanes.cpp
    command_text.cpp
    cpu_ledger.cpp
    listener.cpp
    output_file.cpp
    proc.cpp
    process_source.cpp
    process_tracks.cpp
    process_tree.cpp
    program.cpp
    recorder.cpp
    runtime_files.cpp
    sample_decoder.cpp
    sampler_choice.cpp
    session.cpp
    signal_relay.cpp
    thread_source.cpp
    tick_clock.cpp
    zone_decoder.cpp
    ${outside_sources}
  USES
    sonde_channel
    sonde_formats
    sonde_store
    sonde_symbols
    sonde_unwind
    absl::hash
    absl::strings
    PkgConfig::libdw
    PkgConfig::re2)
set_source_files_properties(runtime_files.cpp PROPERTIES
    COMPILE_DEFINITIONS SONDE_RUNTIME_FOLDER="${SONDE_RUNTIME_FOLDER}")
