// Names for functions that have no symbol anywhere, put together from their scopes, and spelt as
// the demangler would spell them. GCC leaves that to us for whatever is private to one file:
// static functions, anonymous namespaces, lambdas, and every template instantiated with those.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>
#include <elfutils/libdw.h>

#include <optional>
#include <string>
#include <vector>

namespace sonde::symbols {

class DwarfNames {
 public:
  // Of a function, type or namespace. Empty if it cannot be told.
  std::string qualified_name(Dwarf_Die die);

 private:
  std::string compose(Dwarf_Die die);
  std::string compose_function(Dwarf_Die die);
  std::string compose_derived_type(Dwarf_Die die, const char* suffix);
  std::string in_scope(Dwarf_Die die, const std::string& name);
  std::string with_template_arguments(Dwarf_Die die);
  std::string template_argument(Dwarf_Die parameter);
  std::string type_name(Dwarf_Die typed);
  std::string closure_name(Dwarf_Die closure, Dwarf_Die call_operator);
  std::string parameter_list(Dwarf_Die function);
  void number_closures(Dwarf_Die owner);
  // The function, type or namespace that holds `die`, or else its unit.
  Dwarf_Die scope_of(Dwarf_Die die);

  // All by the entry's address in memory, which is unique across files.
  absl::flat_hash_map<const void*, std::string> names_;
  absl::node_hash_map<const void*, std::vector<Dwarf_Die>> children_;
  absl::flat_hash_map<const void*, int> closure_numbers_;
  absl::flat_hash_set<const void*> numbered_owners_;
  int depth_ = 0;
};

}  // namespace sonde::symbols
