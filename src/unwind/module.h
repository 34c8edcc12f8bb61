#pragma once

#include <cstdint>
#include <span>

#include "unwind/eh_frame.h"

namespace sonde::unwind {

// A loaded ELF file, as far as unwinding goes. Addresses are those in the program.
struct Module {
  UnwindTable table;
  // Where a process starts, if this is a program or its loader; otherwise zero.
  uint64_t entry;
  // Go's own code has no .eh_frame, but keeps frame pointers, and ends their chain with a zero.
  bool is_go;
};

// Whether the contents of a PT_NOTE segment hold a note of Go's linker.
bool has_go_note(std::span<const uint8_t> notes);

// Whether `address`, which has no FDE, lies in start-up code that was written without one, such as
// the loader's _dl_start_user.
bool is_in_entry_code(const Module& module, uint64_t address);

}  // namespace sonde::unwind
