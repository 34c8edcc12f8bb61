// The stubs through which a module calls functions of other modules. No symbol covers them.
#pragma once

#include <string_view>

#include "symbols/elf_file.h"
#include "symbols/range_map.h"
#include "symbols/symbol_table.h"

namespace sonde::symbols {

// The symbol that each stub jumps to; an empty one for the code that the stubs share.
RangeMap<std::string_view> read_plt_stubs(const ElfFile& file, const SymbolTable& symbols);

}  // namespace sonde::symbols
