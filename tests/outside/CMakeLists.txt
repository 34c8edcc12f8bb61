# Static, and so with .eh_frame but no index to it.
add_executable(outside_static known_stacks.c)
target_link_options(outside_static PRIVATE -static)
add_executable(outside_dynamic known_stacks.c)
foreach(program outside_static outside_dynamic)
  target_compile_options(${program} PRIVATE -O2 -fomit-frame-pointer -fno-optimize-sibling-calls)
  target_link_libraries(${program} PRIVATE Threads::Threads)
  sonde_set_warnings(${program})
endforeach()

sonde_test(outside SOURCES file_space_test.cpp outside_sampler_test.cpp thread_ledger_test.cpp
  USES sonde_record PkgConfig::libdw)
add_dependencies(outside_test outside_static outside_dynamic)
target_compile_definitions(outside_test PRIVATE STATIC_PROGRAM="$<TARGET_FILE:outside_static>"
                                                DYNAMIC_PROGRAM="$<TARGET_FILE:outside_dynamic>")
