// What is known of a module's names, and how to get more.
#pragma once

#include <string>
#include <string_view>

#include "model/catalog.h"

namespace sonde {

// As JSON spells it.
std::string_view symbol_source_key(SymbolSource source);

struct NameAdvice {
  std::string text;
  bool needs_symbolize = false;  // The step adds names to a trace once `sonde symbolize` is run.
};

// For a module that has nameless code.
NameAdvice advice_on_names(const Catalog& catalog, ModuleId id);

}  // namespace sonde
