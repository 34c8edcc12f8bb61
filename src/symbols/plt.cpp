#include "symbols/plt.h"

#include <absl/container/flat_hash_map.h>

#include <cstring>

namespace sonde::symbols {
namespace {

// What the loader puts in each slot of the global offset table, by the slot's address.
using GotSlots = absl::flat_hash_map<uint64_t, std::string_view>;

GotSlots read_x86_64_slots(const ElfFile& file, const SymbolTable& symbols) {
  GotSlots slots;
  const Section* imports = file.section(".dynsym");
  Elf_Data* import_data = imports == nullptr ? nullptr : elf_getdata(imports->handle, nullptr);
  for (const Section& section : file.sections()) {
    if (section.header.sh_type != SHT_RELA || (section.header.sh_flags & SHF_ALLOC) == 0) continue;
    Elf_Data* data = elf_getdata(section.handle, nullptr);
    GElf_Rela relocation;
    for (int index = 0; gelf_getrela(data, index, &relocation) != nullptr; ++index) {
      const auto type = GELF_R_TYPE(relocation.r_info);
      const auto import_index = static_cast<int>(GELF_R_SYM(relocation.r_info));
      GElf_Sym symbol;
      if (type == R_X86_64_IRELATIVE) {
        slots[relocation.r_offset] = symbols.find(static_cast<uint64_t>(relocation.r_addend));
      } else if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) && imports != nullptr &&
                 gelf_getsym(import_data, import_index, &symbol) != nullptr) {
        const char* name = elf_strptr(file.handle(), imports->header.sh_link, symbol.st_name);
        if (name != nullptr) slots[relocation.r_offset] = name;
      }
    }
  }
  return slots;
}

// Linkers lay stubs out in many ways, but each stub holds one `jmp *slot(%rip)`.
void add_x86_64_stubs(const Section& section, const GotSlots& slots,
                      RangeMap<std::string_view>& stubs) {
  constexpr std::string_view kJump = "\xff\x25";
  constexpr std::string_view kShortStubPadding = "\x66\x90";
  constexpr size_t kJumpBytes = 6;
  const std::string_view code = section.bytes();
  for (size_t at = code.find(kJump); at != std::string_view::npos && at + kJumpBytes <= code.size();
       at = code.find(kJump, at + 1)) {
    int32_t distance = 0;
    std::memcpy(&distance, code.data() + at + kJump.size(), sizeof distance);
    const size_t after = at + kJumpBytes;
    const auto slot = slots.find(section.header.sh_addr + after + static_cast<uint64_t>(distance));
    if (slot == slots.end()) continue;
    const size_t stub_bytes = code.substr(after).starts_with(kShortStubPadding) ? 8 : 16;
    const uint64_t start = section.header.sh_addr + at - (at % stub_bytes);
    stubs.assign(start, start + stub_bytes, slot->second);
  }
}

}  // namespace

RangeMap<std::string_view> read_plt_stubs(const ElfFile& file, const SymbolTable& symbols) {
  RangeMap<std::string_view> stubs;
  const bool is_x86_64 = file.machine() == EM_X86_64;
  const GotSlots slots = is_x86_64 ? read_x86_64_slots(file, symbols) : GotSlots();
  for (const Section& section : file.sections()) {
    if (!section.is_code() || !(section.name.starts_with(".plt") || section.name == ".iplt")) {
      continue;
    }
    stubs.assign(section.header.sh_addr, section.header.sh_addr + section.header.sh_size, {});
    if (is_x86_64) add_x86_64_stubs(section, slots, stubs);
  }
  return stubs;
}

}  // namespace sonde::symbols
