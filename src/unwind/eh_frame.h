// The records of .eh_frame and its index, .eh_frame_hdr. Any bytes are safe to pass.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "unwind/byte_reader.h"

namespace sonde::unwind {

// Bytes that we can read, and the address that they have in the program being unwound.
struct Region {
  const uint8_t* data;
  size_t size_bytes;
  uint64_t address;

  bool contains(uint64_t at) const { return at - address < size_bytes; }
  // From `at` to the end; empty if `at` is outside.
  std::span<const uint8_t> from(uint64_t at) const {
    if (!contains(at)) return {};
    return {data + (at - address), data + size_bytes};
  }
  uint64_t address_of(const uint8_t* byte) const { return address + (byte - data); }
};

// A row of .eh_frame_hdr's table. Both are distances from the index's base.
struct IndexEntry {
  int32_t code;
  int32_t fde;
};

struct FdeIndex {
  const IndexEntry* entries;  // Sorted by `code`.
  size_t count;
  uint64_t base;
};

struct UnwindTable {
  Region frames;  // Holds .eh_frame, and perhaps more.
  FdeIndex index;
};

struct EhFrameHeader {
  uint64_t frames_address;
  FdeIndex index;  // Empty if the linker could not make one.
};

// Reads the .eh_frame_hdr that is at `address` in `region`.
std::optional<EhFrameHeader> parse_eh_frame_header(const Region& region, uint64_t address);

// What the FDEs of one CIE have in common.
struct Cie {
  uint64_t code_alignment;
  int64_t data_alignment;
  uint8_t address_encoding;
  bool has_augmentation_data;
  bool signal_frame;
  std::span<const uint8_t> instructions;
};

// The unwind information of the code in [start, end): as a rule, one function.
struct Fde {
  uint64_t start;
  uint64_t end;
  Cie cie;
  std::span<const uint8_t> instructions;
};

// Empty if the record at `address` is a CIE, or is damaged.
std::optional<Fde> parse_fde(const Region& frames, uint64_t address);

// The address of the record after the one at `address`. Empty at the end of the section.
std::optional<uint64_t> next_record(const Region& frames, uint64_t address);

// The FDE that covers the code at `address`.
std::optional<Fde> find_fde(const UnwindTable& table, uint64_t address);

// Reads an address in a DW_EH_PE encoding. `reader` must be reading from `region`.
uint64_t read_address(ByteReader& reader, uint8_t encoding, const Region& region);

}  // namespace sonde::unwind
