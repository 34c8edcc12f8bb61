# sonde_runtime_library(NAME SOURCES ... USES ...): libsonde-NAME.so, for loading into programs.
function(sonde_runtime_library name)
  cmake_parse_arguments(arg "" "" "SOURCES;USES" ${ARGN})
  set(target sonde_runtime_${name})
  add_library(${target} SHARED ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE sonde_channel ${arg_USES})
  # Binding at load keeps the loader's lookup, and its lock, out of signal handlers.
  target_link_options(${target} PRIVATE -static-libgcc
      LINKER:--as-needed,-z,now,-z,defs,-z,nodelete,-Bsymbolic-functions,--exclude-libs,ALL
      LINKER:--version-script,${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(${target} PROPERTIES
      OUTPUT_NAME sonde-${name}
      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${SONDE_RUNTIME_FOLDER}
      BUILD_WITH_INSTALL_RPATH ON
      INSTALL_RPATH $ORIGIN
      VISIBILITY_INLINES_HIDDEN ON)
  sonde_set_warnings(${target})
  sonde_set_in_program(${target})
endfunction()

sonde_runtime_library(core
  SOURCES core/events.cpp core/exec_hooks.cpp core/header_calls.cpp core/link.cpp core/process.cpp
          core/sampler.cpp core/signal_actions.cpp core/signal_masks.cpp core/stack_writer.cpp
          core/thread.cpp core/thread_hooks.cpp
  USES sonde_unwind sonde_header)
# Start before every other library, so that their constructors are sampled.
target_link_options(sonde_runtime_core PRIVATE LINKER:-z,initfirst)

sonde_runtime_library(nvtx SOURCES nvtx/injection.cpp nvtx/registry.cpp USES sonde_runtime_core)
