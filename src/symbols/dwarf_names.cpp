#include "symbols/dwarf_names.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <dwarf.h>

#include <algorithm>
#include <charconv>
#include <tuple>

#include "symbols/demangle.h"
#include "symbols/dwarf_entry.h"

namespace sonde::symbols {
namespace {

// Of scopes and types within each other. It bounds the recursion in this file.
constexpr int kMaxNameDepth = 128;

Dwarf_Die unit_of(Dwarf_Die die) {
  Dwarf_Die unit = die;
  dwarf_diecu(&die, &unit, nullptr, nullptr);
  return unit;
}

uint64_t language_of(Dwarf_Die die) {
  return number_attribute(unit_of(die), DW_AT_language).value_or(0);
}

// Whether the symbols of this entry's language are qualified by their scopes.
bool has_scoped_names(Dwarf_Die die) {
  switch (language_of(die)) {
    case 0:  // A unit that dwz made.
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
    case DW_LANG_Rust:
      return true;
    default:
      return false;
  }
}

// GCC's spelling of a name or type, brought as near to the demangler's as text allows.
std::string respell(std::string_view name) {
  return absl::StrReplaceAll(without_enclosing_parameters(name),
                             {{"long long unsigned int", "unsigned long long"},
                              {"long long int", "long long"},
                              {"long unsigned int", "unsigned long"},
                              {"long int", "long"},
                              {"short unsigned int", "unsigned short"},
                              {"short int", "short"},
                              {"__int128 unsigned", "unsigned __int128"}});
}

struct TemplateText {
  size_t open = 0;  // Where the list begins.
  size_t argument_count = 1;
};

// From the end, since the name of an operator may hold brackets too.
std::optional<TemplateText> find_template_text(std::string_view name) {
  if (!name.ends_with('>')) return std::nullopt;
  TemplateText text;
  int depth = 0;
  for (text.open = name.size() - 1; text.open > 0; --text.open) {
    const char next = name[text.open];
    if (next == '>' || next == ')') ++depth;
    if (next == ',' && depth == 1) ++text.argument_count;
    if ((next == '<' || next == '(') && --depth == 0) return text;
  }
  return std::nullopt;
}

// With packs spread out.
std::vector<Dwarf_Die> template_parameters(Dwarf_Die die) {
  std::vector<Dwarf_Die> parameters;
  absl::flat_hash_set<std::string_view> names;
  for (Dwarf_Die child : children_of(die)) {
    const int tag = dwarf_tag(&child);
    const bool is_pack = tag == DW_TAG_GNU_template_parameter_pack;
    if (!is_pack && tag != DW_TAG_template_type_parameter &&
        tag != DW_TAG_template_value_parameter && tag != DW_TAG_GNU_template_template_param) {
      continue;
    }
    // GCC lists those of a generic lambda twice.
    const std::string_view name = text_attribute(child, DW_AT_name);
    if (!name.empty() && !names.insert(name).second) continue;
    std::ranges::copy(is_pack ? children_of(child) : std::vector{child},
                      std::back_inserter(parameters));
  }
  return parameters;
}

// A template's integer argument, as the demangler writes it.
std::string integer_literal(const std::string& type, uint64_t value) {
  if (type == "bool") return value == 0 ? "false" : "true";
  const std::string digits = type.starts_with("unsigned")
                                 ? std::to_string(value)
                                 : std::to_string(static_cast<int64_t>(value));
  for (const auto& [name, suffix] :
       {std::pair("int", ""), std::pair("unsigned int", "u"), std::pair("long", "l"),
        std::pair("unsigned long", "ul"), std::pair("long long", "ll"),
        std::pair("unsigned long long", "ull")}) {
    if (type == name) return digits + suffix;
  }
  return "(" + type + ")" + digits;
}

// The call operator, if `type` is that of a lambda.
std::optional<Dwarf_Die> closure_operator(Dwarf_Die type) {
  const int tag = dwarf_tag(&type);
  if (tag != DW_TAG_structure_type && tag != DW_TAG_class_type) return std::nullopt;
  if (!text_attribute(type, DW_AT_name).empty()) return std::nullopt;
  for (const Dwarf_Die& member : children_of(type)) {
    if (text_attribute(member, DW_AT_name).starts_with("operator()")) return member;
  }
  return std::nullopt;
}

// Before version 13, GCC counted all of a function's lambdas together.
bool numbers_closures_by_signature(Dwarf_Die die) {
  const std::string_view producer = text_attribute(unit_of(die), DW_AT_producer);
  if (!producer.starts_with("GNU C++")) return true;
  const std::string_view version = producer.substr(producer.find(' ', 4) + 1);
  int major = 0;
  std::from_chars(version.data(), version.data() + version.size(), major);
  return major >= 13;
}

}  // namespace

std::string DwarfNames::qualified_name(Dwarf_Die die) {
  if (depth_ == kMaxNameDepth) return {};
  // The empty name that is there meanwhile ends any loop.
  if (const auto [known, is_new] = names_.try_emplace(die.addr); !is_new) return known->second;
  ++depth_;
  std::string name = compose(die);
  --depth_;
  if (name.size() > kMaxNameBytes) name = text_attribute(die, DW_AT_name).substr(0, kMaxNameBytes);
  return names_[die.addr] = name;
}

std::string DwarfNames::compose(Dwarf_Die die) {
  const std::string name(text_attribute(die, DW_AT_name));
  switch (dwarf_tag(&die)) {
    case DW_TAG_subprogram:
      return compose_function(die);
    case DW_TAG_namespace:
      return in_scope(die, name.empty() ? "(anonymous namespace)" : name);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
      if (const auto call = closure_operator(die)) return in_scope(die, closure_name(die, *call));
      // The C idiom `typedef struct {...} Name`.
      if (name.empty() && !linkage_name(die).empty() && !linkage_name(die).starts_with('<')) {
        return function_name("_Z" + std::string(linkage_name(die)));
      }
      return in_scope(declaration_of(die),
                      name.empty() ? "{unnamed type}" : with_template_arguments(die));
    case DW_TAG_base_type:
    case DW_TAG_unspecified_type:
      return respell(name);
    case DW_TAG_typedef:
      return type_name(die);
    case DW_TAG_const_type:
      return compose_derived_type(die, " const");
    case DW_TAG_volatile_type:
      return compose_derived_type(die, " volatile");
    case DW_TAG_pointer_type:
      return compose_derived_type(die, "*");
    case DW_TAG_reference_type:
      return compose_derived_type(die, "&");
    case DW_TAG_rvalue_reference_type:
      return compose_derived_type(die, "&&");
    default:
      return {};
  }
}

std::string DwarfNames::compose_function(Dwarf_Die die) {
  if (const std::string_view symbol = linkage_name(die); !symbol.empty()) {
    return function_name(symbol);
  }
  std::string name(text_attribute(die, DW_AT_name));
  if (name.empty() || !has_scoped_names(die)) return name;
  Dwarf_Die scope = scope_of(die);
  const int scope_tag = dwarf_tag(&scope);
  const bool is_member = scope_tag == DW_TAG_structure_type || scope_tag == DW_TAG_class_type ||
                         scope_tag == DW_TAG_union_type;
  // Visible to other files, yet not mangled: `extern "C"`.
  if (!is_member && flag_attribute(die, DW_AT_external) && !name.ends_with('>')) return name;
  return in_scope(die, with_template_arguments(die));
}

std::string DwarfNames::compose_derived_type(Dwarf_Die die, const char* suffix) {
  const std::string base = type_name(die);
  return base.empty() ? base : base + suffix;
}

std::string DwarfNames::in_scope(Dwarf_Die die, const std::string& name) {
  const std::string scope = qualified_name(declaration_of(scope_of(die)));
  return scope.empty() ? name : scope + "::" + name;
}

// The arguments in the entry's name are in GCC's spelling, which does not tell lambdas apart. So
// they are written anew from the entry's children, if those describe them all.
std::string DwarfNames::with_template_arguments(Dwarf_Die die) {
  const std::string_view name = text_attribute(die, DW_AT_name);
  if (language_of(die) == DW_LANG_Rust) return std::string(name);
  const auto text = find_template_text(name);
  if (!text) return respell(name);
  std::vector<std::string> arguments;
  for (const Dwarf_Die& parameter : template_parameters(die)) {
    arguments.push_back(template_argument(parameter));
  }
  if (arguments.size() < text->argument_count || std::ranges::count(arguments, "") != 0) {
    return respell(name);
  }
  return absl::StrCat(std::string(name.substr(0, text->open + 1)), absl::StrJoin(arguments, ", "),
                      arguments.back().ends_with('>') ? " >" : ">");
}

std::string DwarfNames::template_argument(Dwarf_Die parameter) {
  const int tag = dwarf_tag(&parameter);
  if (tag == DW_TAG_template_type_parameter) return type_name(parameter);
  if (tag != DW_TAG_template_value_parameter) {
    return std::string(text_attribute(parameter, DW_AT_GNU_template_name));
  }
  const std::string type = type_name(parameter);
  const auto value = number_attribute(parameter, DW_AT_const_value);
  return value && !type.empty() ? integer_literal(type, *value) : "";
}

std::string DwarfNames::type_name(Dwarf_Die typed) {
  const auto type = type_of(typed);
  return type ? qualified_name(*type) : "void";
}

std::string DwarfNames::closure_name(Dwarf_Die closure, Dwarf_Die call_operator) {
  number_closures(scope_of(closure));
  const int number = std::max(closure_numbers_[closure.addr], 1);
  return absl::StrCat("{lambda(", parameter_list(call_operator), ")#", number, "}");
}

std::string DwarfNames::parameter_list(Dwarf_Die function) {
  std::vector<std::string> deduced;  // What each `auto` stands for in this instantiation.
  for (const Dwarf_Die& parameter : template_parameters(function)) {
    if (text_attribute(parameter, DW_AT_name).starts_with("auto:")) {
      deduced.push_back(type_name(parameter));
    }
  }
  size_t autos = 0;
  std::vector<std::string> types;
  for (Dwarf_Die child : children_of(function)) {
    if (dwarf_tag(&child) != DW_TAG_formal_parameter || flag_attribute(child, DW_AT_artificial)) {
      continue;
    }
    std::string type = type_name(child);
    // A parameter's own `const` is no part of the function's type.
    if (type.ends_with(" const")) type.resize(type.rfind(' '));
    if (autos < deduced.size() && type.starts_with(deduced[autos])) {
      // Only `auto&&` can stand for a reference.
      const std::string rest =
          deduced[autos].ends_with('&') ? "&&" : type.substr(deduced[autos].size());
      type = absl::StrCat("auto:", ++autos, rest);
    }
    types.push_back(type.empty() ? "?" : type);
  }
  return absl::StrJoin(types, ", ");
}

// Lambdas are numbered in the order of the source, which is not that of their entries.
void DwarfNames::number_closures(Dwarf_Die owner) {
  if (!numbered_owners_.insert(owner.addr).second) return;
  std::vector<std::pair<Dwarf_Die, Dwarf_Die>> closures;
  for (std::vector<Dwarf_Die> blocks{owner}; !blocks.empty();) {
    const Dwarf_Die block = blocks.back();
    blocks.pop_back();
    for (Dwarf_Die child : children_of(block)) {
      if (dwarf_tag(&child) == DW_TAG_lexical_block) blocks.push_back(child);
      if (const auto call = closure_operator(child)) closures.emplace_back(child, *call);
    }
  }
  std::ranges::sort(closures, {}, [](const auto& closure) {
    return std::tuple(number_attribute(closure.first, DW_AT_decl_line),
                      number_attribute(closure.first, DW_AT_decl_column), closure.first.addr);
  });
  const bool by_signature = numbers_closures_by_signature(owner);
  absl::flat_hash_map<std::string, int> counts;
  for (const auto& [closure, call] : closures) {
    const int number = ++counts[by_signature ? parameter_list(call) : ""];
    closure_numbers_[closure.addr] = number;
  }
}

// An entry has no link to its parent, but lies between it and the parent's next sibling.
Dwarf_Die DwarfNames::scope_of(Dwarf_Die die) {
  Dwarf_Die scope = unit_of(die);
  Dwarf_Die parent = scope;
  for (int depth = 0; depth < kMaxNameDepth; ++depth) {
    const auto [entry, is_new] = children_.try_emplace(parent.addr);
    if (is_new) entry->second = children_of(parent);
    const auto after = std::ranges::upper_bound(entry->second, die.addr, {}, &Dwarf_Die::addr);
    if (after == entry->second.begin() || std::prev(after)->addr == die.addr) break;
    parent = *std::prev(after);
    if (dwarf_tag(&parent) != DW_TAG_lexical_block) scope = parent;
  }
  return scope;
}

}  // namespace sonde::symbols
