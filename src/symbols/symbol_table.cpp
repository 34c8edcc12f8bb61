#include "symbols/symbol_table.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "symbols/demangle.h"

namespace sonde::symbols {
namespace {

struct CodeSymbol {
  uint64_t start = 0;
  uint64_t size_bytes = 0;
  uint64_t section_end = 0;
  const char* name = nullptr;
  bool is_local = false;
};

std::vector<CodeSymbol> read_code_symbols(const ElfFile& file, const Section& table) {
  absl::flat_hash_map<size_t, uint64_t> code_ends;
  for (const Section& section : file.sections()) {
    if (!section.is_code()) continue;
    code_ends[elf_ndxscn(section.handle)] = section.header.sh_addr + section.header.sh_size;
  }
  std::vector<CodeSymbol> symbols;
  Elf_Data* data = elf_getdata(table.handle, nullptr);
  GElf_Sym symbol;
  for (int index = 0; gelf_getsym(data, index, &symbol) != nullptr; ++index) {
    const int type = GELF_ST_TYPE(symbol.st_info);
    if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) continue;
    const auto code_end = code_ends.find(symbol.st_shndx);
    if (code_end == code_ends.end()) continue;
    const char* name = elf_strptr(file.handle(), table.header.sh_link, symbol.st_name);
    // Arm marks the start of code and of data with "$x" and "$d".
    if (name == nullptr || name[0] == '\0' || (type == STT_NOTYPE && name[0] == '$')) continue;
    symbols.push_back({symbol.st_value, symbol.st_size, code_end->second, name,
                       GELF_ST_BIND(symbol.st_info) == STB_LOCAL});
  }
  return symbols;
}

// Lowest for the best of a function's aliases. Exported ones come first, so that stripping a file
// changes no name.
auto alias_rank(const CodeSymbol& symbol) {
  const std::string_view name = plain_symbol(symbol.name);
  return std::tuple(symbol.is_local, name.find_first_not_of('_'), name.size(), name);
}

// Where a symbol that states no size ends. A stripped file may have nameless code right after it,
// so there only an unwind entry of its own counts.
uint64_t end_of_label(const CodeSymbol& label, std::span<const AddressRange> ranges,
                      bool is_full_table) {
  const auto after = std::ranges::upper_bound(ranges, label.start, {}, &AddressRange::start);
  if (after != ranges.begin() && std::prev(after)->start == label.start) {
    return std::prev(after)->end;
  }
  if (!is_full_table) return label.start;
  return after == ranges.end() ? label.section_end : std::min(label.section_end, after->start);
}

}  // namespace

SymbolTable::SymbolTable(const ElfFile& file, std::span<const AddressRange> unwind_ranges) {
  const Section* table = file.section(file.has_symbol_table() ? ".symtab" : ".dynsym");
  if (table == nullptr) return;
  std::vector<CodeSymbol> symbols = read_code_symbols(file, *table);
  is_full_ = file.has_symbol_table() && !symbols.empty();
  // A range hides those before it, so one that lies inside another must come later.
  std::ranges::sort(symbols, [](const CodeSymbol& a, const CodeSymbol& b) {
    if (a.start != b.start) return a.start < b.start;
    if (a.size_bytes != b.size_bytes) return a.size_bytes > b.size_bytes;
    return alias_rank(a) < alias_rank(b);
  });

  const CodeSymbol* chosen = nullptr;
  uint64_t sized_end = 0;
  for (auto symbol = symbols.begin(); symbol != symbols.end(); ++symbol) {
    if (chosen != nullptr && chosen->start == symbol->start &&
        chosen->size_bytes == symbol->size_bytes) {
      // Only reserved names: a linker also merges unrelated functions that have the same code.
      if (symbol->name[0] == '_' && !is_mangled(symbol->name)) {
        aliases_.try_emplace(plain_symbol(symbol->name), plain_symbol(chosen->name));
      }
      continue;
    }
    chosen = &*symbol;
    if (symbol->size_bytes != 0) {
      symbols_.assign(symbol->start, symbol->start + symbol->size_bytes, symbol->name);
      sized_end = std::max(sized_end, symbol->start + symbol->size_bytes);
    } else if (symbol->start >= sized_end) {
      uint64_t end = end_of_label(*symbol, unwind_ranges, is_full_);
      const auto next =
          std::ranges::upper_bound(symbol, symbols.end(), symbol->start, {}, &CodeSymbol::start);
      if (next != symbols.end()) end = std::min(end, next->start);
      symbols_.assign(symbol->start, end, symbol->name);
    }
  }
}

std::string_view SymbolTable::find(uint64_t address) const {
  const char* const* name = symbols_.find(address);
  return name == nullptr ? std::string_view() : *name;
}

std::string_view SymbolTable::public_alias(std::string_view symbol) const {
  const std::string_view plain = plain_symbol(symbol);
  const auto alias = aliases_.find(plain);
  return alias == aliases_.end() ? plain : alias->second;
}

}  // namespace sonde::symbols
