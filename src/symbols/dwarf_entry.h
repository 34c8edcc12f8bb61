// Small questions about one DWARF entry. Damage reads as absence.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace sonde::symbols {

// These also look in the declaration that the entry completes.
std::string_view text_attribute(Dwarf_Die die, unsigned name);
std::optional<uint64_t> number_attribute(Dwarf_Die die, unsigned name);
bool flag_attribute(Dwarf_Die die, unsigned name);
std::optional<Dwarf_Die> type_of(Dwarf_Die die);
std::string_view linkage_name(Dwarf_Die die);

// The entry that all copies of a function lead back to. It lies in the function's scope.
Dwarf_Die declaration_of(Dwarf_Die die);

std::vector<Dwarf_Die> children_of(Dwarf_Die die);

}  // namespace sonde::symbols
