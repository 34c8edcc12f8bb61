# Relative to src/record. They need sonde_model, sonde_unwind and PkgConfig::libdw.
set(outside_sources
  outside/elf_image.cpp
  outside/file_space.cpp
  outside/outside_sampler.cpp
  outside/process_code.cpp
  outside/procfs.cpp
  outside/ring_budget.cpp
  outside/sample_ring.cpp
  outside/thread_ledger.cpp)
