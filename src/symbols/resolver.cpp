#include "symbols/resolver.h"

#include "model/address_name.h"
#include "symbols/elf_resolver.h"
#include "symbols/perf_map.h"

namespace sonde::symbols {

std::unique_ptr<Resolver> make_resolver(const ModuleSpec& module, FileFinder& finder,
                                        Program program) {
  if (module.kind == ModuleKind::kJit) return make_jit_resolver(module, finder, program);
  return make_elf_resolver(module, finder);
}

TextFrame unnamed_frame(std::string_view module_path, uint64_t address) {
  return {.name = address_name(module_path.substr(module_path.rfind('/') + 1), address),
          .unnamed = true};
}

ModuleSpec module_spec(const Catalog& catalog, ModuleId id) {
  const Module& module = catalog.modules[id];
  return {.kind = module.kind,
          .path = std::string(catalog.text(module.path)),
          .build_id = std::string(catalog.text(module.build_id))};
}

decltype(Location::frames) intern_frames(Catalog& catalog, const TextFrames& frames) {
  decltype(Location::frames) result;
  result.reserve(frames.size());
  for (const TextFrame& frame : frames) {
    result.push_back({
        .name = catalog.intern(frame.name),
        .raw_name =
            frame.raw_name == frame.name ? StringId::kEmpty : catalog.intern(frame.raw_name),
        .file = catalog.intern(frame.file),
        .line = frame.line,
        .unnamed = frame.unnamed,
    });
  }
  return result;
}

}  // namespace sonde::symbols
