// Where functions begin and end, according to `.eh_frame`. Stripping leaves that in place.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "symbols/elf_file.h"

namespace sonde::symbols {

struct AddressRange {
  uint64_t start = 0;
  uint64_t end = 0;  // Excluded.
};

// In order of their starts.
std::vector<AddressRange> read_unwind_ranges(const ElfFile& file);

// The last of `ranges` that starts at or before `address`, whether or not it reaches that far.
const AddressRange* last_range_from(std::span<const AddressRange> ranges, uint64_t address);

}  // namespace sonde::symbols
