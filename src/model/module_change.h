#pragma once

#include <cstdint>

#include "model/catalog.h"

namespace sonde {

// What looking its addresses up again did for one module.
struct ModuleChange {
  ModuleId module{};
  SymbolSource before = SymbolSource::kNotTried;
  SymbolSource after = SymbolSource::kNotTried;
  uint32_t locations = 0;
  uint32_t improved = 0;  // Locations that gained a name, or a source line.
  uint32_t unnamed = 0;   // Locations that still have no name.
  bool changed = false;   // Whether the catalog differs at all.
  // The module has no build id, and the file at its path contradicts the stored names.
  bool contradicted = false;
};

}  // namespace sonde
