#include "unwind/eh_frame.h"

#include <dwarf.h>

#include <algorithm>

#include "unwind/arch.h"

namespace sonde::unwind {
namespace {

uint64_t read_number(ByteReader& reader, uint8_t encoding) {
  switch (encoding & 0x0f) {
    case DW_EH_PE_sdata4:
      return static_cast<uint64_t>(reader.fixed<int32_t>());
    case DW_EH_PE_udata4:
      return reader.fixed<uint32_t>();
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
      return reader.fixed<uint64_t>();
    case DW_EH_PE_sdata2:
      return static_cast<uint64_t>(reader.fixed<int16_t>());
    case DW_EH_PE_udata2:
      return reader.fixed<uint16_t>();
    case DW_EH_PE_uleb128:
      return reader.uleb();
    case DW_EH_PE_sleb128:
      return static_cast<uint64_t>(reader.sleb());
    default:
      reader.fail();
      return 0;
  }
}

// What follows the record's length. Empty for the terminator, and for a record that overruns.
std::span<const uint8_t> record_body(const Region& frames, uint64_t address) {
  ByteReader reader(frames.from(address));
  uint64_t size_bytes = reader.fixed<uint32_t>();
  if (size_bytes == UINT32_MAX) size_bytes = reader.fixed<uint64_t>();
  return reader.bytes(size_bytes);
}

// `letters` are those after the "z", each of which says what comes next in `data`.
bool parse_augmentation(std::span<const uint8_t> letters, ByteReader data, Cie& cie) {
  for (const uint8_t letter : letters) {
    if (letter == 'R') {
      cie.address_encoding = data.byte();
    } else if (letter == 'P') {
      read_number(data, data.byte());
    } else if (letter == 'L') {
      data.byte();
    } else if (letter == 'S') {
      cie.signal_frame = true;
    } else {
      break;  // The data's length is known, so the rest can be skipped.
    }
  }
  return data.ok();
}

bool parse_cie(const Region& frames, uint64_t address, Cie& cie) {
  ByteReader reader(record_body(frames, address));
  if (reader.fixed<uint32_t>() != 0) return false;
  const uint8_t version = reader.byte();
  if (version != 1 && version != 3) return false;
  const auto letters = reader.bytes(std::ranges::find(reader.rest(), 0) - reader.rest().begin());
  reader.byte();
  cie.code_alignment = reader.uleb();
  cie.data_alignment = reader.sleb();
  if ((version == 1 ? reader.byte() : reader.uleb()) != kPc) return false;
  cie.address_encoding = DW_EH_PE_absptr;
  cie.signal_frame = false;
  cie.has_augmentation_data = !letters.empty();
  if (cie.has_augmentation_data &&
      (letters[0] != 'z' ||
       !parse_augmentation(letters.subspan(1), ByteReader(reader.block()), cie))) {
    return false;
  }
  cie.instructions = reader.rest();
  return reader.ok();
}

// The last entry that starts at or before `address`, or else the first. The index is seldom in the
// CPU's cache, so both of the entries that may come next are fetched while one is compared.
const IndexEntry& search_index(const FdeIndex& index, uint64_t address) {
  const auto distance = static_cast<int64_t>(address - index.base);
  const IndexEntry* first = index.entries;
  for (size_t count = index.count; count > 1;) {
    const size_t half = count / 2;
    count -= half;
    __builtin_prefetch(first + count / 2);
    __builtin_prefetch(first + half + count / 2);
    first += first[half].code <= distance ? half : 0;
  }
  return *first;
}

}  // namespace

uint64_t read_address(ByteReader& reader, uint8_t encoding, const Region& region) {
  const uint64_t here = region.address_of(reader.rest().data());
  const uint64_t number = read_number(reader, encoding);
  if ((encoding & 0xf0) == DW_EH_PE_pcrel) return here + number;
  if ((encoding & 0xf0) != DW_EH_PE_absptr) reader.fail();
  return number;
}

std::optional<EhFrameHeader> parse_eh_frame_header(const Region& region, uint64_t address) {
  ByteReader reader(region.from(address));
  const uint8_t version = reader.byte();
  const uint8_t address_encoding = reader.byte();
  const uint8_t count_encoding = reader.byte();
  const uint8_t entry_encoding = reader.byte();
  EhFrameHeader header{read_address(reader, address_encoding, region), {}};
  if (!reader.ok() || version != 1) return std::nullopt;

  const uint64_t count = read_number(reader, count_encoding);
  const auto entries = reader.rest();
  if (entry_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
      count <= entries.size() / sizeof(IndexEntry) &&
      reinterpret_cast<uintptr_t>(entries.data()) % alignof(IndexEntry) == 0) {
    header.index = {reinterpret_cast<const IndexEntry*>(entries.data()), count, address};
  }
  return header;
}

std::optional<Fde> parse_fde(const Region& frames, uint64_t address) {
  ByteReader reader(record_body(frames, address));
  const uint64_t here = frames.address_of(reader.rest().data());
  const auto cie_distance = reader.fixed<uint32_t>();
  Fde fde;
  if (cie_distance == 0 || !parse_cie(frames, here - cie_distance, fde.cie)) return std::nullopt;
  fde.start = read_address(reader, fde.cie.address_encoding, frames);
  fde.end = fde.start + read_number(reader, fde.cie.address_encoding);
  if (fde.cie.has_augmentation_data) reader.block();
  fde.instructions = reader.rest();
  if (!reader.ok()) return std::nullopt;
  return fde;
}

std::optional<uint64_t> next_record(const Region& frames, uint64_t address) {
  const auto body = record_body(frames, address);
  if (body.empty()) return std::nullopt;
  return frames.address_of(body.data()) + body.size();
}

std::optional<Fde> find_fde(const UnwindTable& table, uint64_t address) {
  if (table.index.count == 0) return std::nullopt;
  auto fde = parse_fde(table.frames, table.index.base + search_index(table.index, address).fde);
  if (fde && (address < fde->start || address >= fde->end)) fde.reset();
  return fde;
}

}  // namespace sonde::unwind
