// The options that say where to find symbols, for every command that looks addresses up.
#pragma once

#include "cli/command.h"
#include "symbols/symbolizer.h"

namespace sonde {

Option symbol_dir_option();
Option debuginfod_option();

// Throws Error if a folder cannot be searched.
SymbolOptions symbol_options_of(const Arguments& arguments);

}  // namespace sonde
