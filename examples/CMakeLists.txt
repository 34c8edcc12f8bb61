add_executable(sonde_example flock.cpp)
target_link_libraries(sonde_example PRIVATE sonde_header Threads::Threads)
target_compile_options(sonde_example PRIVATE -g)
sonde_set_warnings(sonde_example)
