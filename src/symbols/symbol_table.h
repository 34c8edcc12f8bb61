#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <span>
#include <string_view>

#include "symbols/elf_file.h"
#include "symbols/range_map.h"
#include "symbols/unwind_ranges.h"

namespace sonde::symbols {

// The functions in a file's `.symtab`, or else in its `.dynsym`. The file must outlive it.
class SymbolTable {
 public:
  SymbolTable() = default;
  // `unwind_ranges` bound the symbols that do not state their size.
  SymbolTable(const ElfFile& file, std::span<const AddressRange> unwind_ranges);

  // The symbol that covers `address`, or empty. Of several, the one that callers would write.
  std::string_view find(uint64_t address) const;

  // "malloc" for "__GI___libc_malloc.cold". A symbol with no better alias is only made plain.
  std::string_view public_alias(std::string_view symbol) const;

  bool is_full() const { return is_full_; }
  size_t heap_bytes() const { return symbols_.heap_bytes(); }

 private:
  RangeMap<const char*> symbols_;
  absl::flat_hash_map<std::string_view, std::string_view> aliases_;
  bool is_full_ = false;
};

}  // namespace sonde::symbols
