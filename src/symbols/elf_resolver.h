#pragma once

#include <memory>

#include "symbols/resolver.h"

namespace sonde::symbols {

// Combines what a module's own file and its debug file know.
std::unique_ptr<Resolver> make_elf_resolver(const ModuleSpec& module, FileFinder& finder);

}  // namespace sonde::symbols
