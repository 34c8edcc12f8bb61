#include "unwind/module.h"

#include <elf.h>

#include <cstring>

namespace sonde::unwind {

bool has_go_note(std::span<const uint8_t> notes) {
  const auto padded = [](uint64_t size_bytes) { return (size_bytes + 3) / 4 * 4; };
  for (ByteReader reader(notes); !reader.empty();) {
    const auto header = reader.fixed<Elf64_Nhdr>();
    const auto name = reader.bytes(padded(header.n_namesz));
    if (name.size() == 4 && std::memcmp(name.data(), "Go", 3) == 0) return true;
    reader.bytes(padded(header.n_descsz));
  }
  return false;
}

bool is_in_entry_code(const Module& module, uint64_t address) {
  // Room for glibc's loader to make its last call, also where it first sets up a shadow stack.
  constexpr uint64_t kEntryCodeBytes = 160;
  // In Go, and where the entry has an FDE of its own, what follows it is some other function.
  return module.entry != 0 && !module.is_go && address - module.entry < kEntryCodeBytes &&
         !find_fde(module.table, module.entry);
}

}  // namespace sonde::unwind
