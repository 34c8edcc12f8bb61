#include "symbols/unwind_ranges.h"

#include <absl/container/flat_hash_map.h>
#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <cstring>
#include <optional>

namespace sonde::symbols {
namespace {

using FrameBytes = std::span<const uint8_t>;

template <typename Integer>
std::optional<uint64_t> take_integer(FrameBytes& bytes) {
  Integer value = 0;
  if (bytes.size() < sizeof value) return std::nullopt;
  std::memcpy(&value, bytes.data(), sizeof value);
  bytes = bytes.subspan(sizeof value);
  return static_cast<uint64_t>(value);
}

// Addresses have a fixed size, since the linker must be able to fill them in.
std::optional<uint64_t> take_encoded(FrameBytes& bytes, uint64_t encoding, bool is_64_bit) {
  switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
      return is_64_bit ? take_integer<uint64_t>(bytes) : take_integer<uint32_t>(bytes);
    case DW_EH_PE_udata4:
      return take_integer<uint32_t>(bytes);
    case DW_EH_PE_sdata4:
      return take_integer<int32_t>(bytes);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
      return take_integer<uint64_t>(bytes);
    default:
      return std::nullopt;
  }
}

// How the entries that refer to `cie` write their addresses.
std::optional<uint64_t> address_encoding(const Dwarf_CIE& cie, bool is_64_bit) {
  FrameBytes data(cie.augmentation_data, cie.augmentation_data_size);
  for (const char letter : std::string_view(cie.augmentation)) {
    if (letter != 'R' && letter != 'L' && letter != 'P') continue;
    const auto encoding = take_integer<uint8_t>(data);
    if (!encoding || letter == 'R') return encoding;
    if (letter == 'P' && !take_encoded(data, *encoding, is_64_bit)) return std::nullopt;
  }
  return DW_EH_PE_absptr;
}

}  // namespace

std::vector<AddressRange> read_unwind_ranges(const ElfFile& file) {
  const Section* section = file.section(".eh_frame");
  if (section == nullptr || section->bytes().empty()) return {};
  Elf_Data* data = elf_getdata(section->handle, nullptr);
  const auto* ident = reinterpret_cast<const unsigned char*>(elf_getident(file.handle(), nullptr));
  const bool is_64_bit = ident[EI_CLASS] == ELFCLASS64;

  std::vector<AddressRange> ranges;
  absl::flat_hash_map<Dwarf_Off, std::optional<uint64_t>> encodings;
  Dwarf_CFI_Entry entry;
  for (Dwarf_Off offset = 0, next = 0;
       dwarf_next_cfi(ident, data, true, offset, &next, &entry) == 0; offset = next) {
    if (dwarf_cfi_cie_p(&entry)) {
      encodings[offset] = address_encoding(entry.cie, is_64_bit);
      continue;
    }
    const auto encoding = encodings[entry.fde.CIE_pointer];
    if (!encoding || entry.fde.start > entry.fde.end) continue;
    FrameBytes bytes(entry.fde.start, entry.fde.end);
    auto start = take_encoded(bytes, *encoding, is_64_bit);
    const auto size = take_encoded(bytes, *encoding, is_64_bit);
    if (!start || !size || *size == 0) continue;
    if ((*encoding & 0x70) == DW_EH_PE_pcrel) {
      *start += section->header.sh_addr +
                static_cast<uint64_t>(entry.fde.start - static_cast<const uint8_t*>(data->d_buf));
    }
    ranges.push_back({*start, *start + *size});
  }
  std::ranges::sort(ranges, {}, &AddressRange::start);
  return ranges;
}

const AddressRange* last_range_from(std::span<const AddressRange> ranges, uint64_t address) {
  const auto after = std::ranges::upper_bound(ranges, address, {}, &AddressRange::start);
  return after == ranges.begin() ? nullptr : &*std::prev(after);
}

}  // namespace sonde::symbols
