#include "symbols/dwarf_entry.h"

#include <dwarf.h>

namespace sonde::symbols {

std::string_view text_attribute(Dwarf_Die die, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
  return text == nullptr ? std::string_view() : text;
}

std::optional<uint64_t> number_attribute(Dwarf_Die die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  if (dwarf_formudata(dwarf_attr_integrate(&die, name, &attribute), &value) != 0) {
    return std::nullopt;
  }
  return value;
}

bool flag_attribute(Dwarf_Die die, unsigned name) {
  Dwarf_Attribute attribute;
  bool value = false;
  return dwarf_formflag(dwarf_attr_integrate(&die, name, &attribute), &value) == 0 && value;
}

std::optional<Dwarf_Die> type_of(Dwarf_Die die) {
  Dwarf_Attribute attribute;
  Dwarf_Die type;
  if (dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &type) == nullptr) {
    return std::nullopt;
  }
  return type;
}

std::string_view linkage_name(Dwarf_Die die) {
  const std::string_view name = text_attribute(die, DW_AT_linkage_name);
  return name.empty() ? text_attribute(die, DW_AT_MIPS_linkage_name) : name;
}

Dwarf_Die declaration_of(Dwarf_Die die) {
  constexpr int kMaxLinks = 16;  // Compilers make three or four; a damaged file can make a loop.
  for (int links = 0; links < kMaxLinks; ++links) {
    Dwarf_Attribute storage;
    Dwarf_Attribute* link = dwarf_attr(&die, DW_AT_abstract_origin, &storage);
    if (link == nullptr) link = dwarf_attr(&die, DW_AT_specification, &storage);
    Dwarf_Die target;
    if (dwarf_formref_die(link, &target) == nullptr) break;
    die = target;
  }
  return die;
}

std::vector<Dwarf_Die> children_of(Dwarf_Die die) {
  std::vector<Dwarf_Die> children;
  for (int status = dwarf_child(&die, &die); status == 0; status = dwarf_siblingof(&die, &die)) {
    children.push_back(die);
  }
  return children;
}

}  // namespace sonde::symbols
