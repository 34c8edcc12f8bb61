#include <algorithm>
#include <span>
#include <tuple>

#include "symbols/file_finder.h"
#include "symbols/resolver.h"
#include "symbols/symbolizer.h"

namespace sonde {
namespace {

// Orders answers by how much they say. Both kinds of frame have these fields.
template <typename Frames>
auto detail_of(const Frames& frames) {
  const bool is_named = !frames.empty() && !frames.back().unnamed;
  const bool has_line = std::ranges::any_of(frames, [](const auto& frame) { return frame.line; });
  return std::tuple(is_named, has_line, frames.size());
}

// Whether the resolver gives another name, or none, to a function that has one.
bool contradicts_stored_names(symbols::Resolver& resolver, const Catalog& catalog,
                              std::span<const LocationId> ids) {
  return std::ranges::any_of(ids, [&](LocationId id) {
    const Location& location = catalog.locations[id];
    return !location.frames.empty() && !location.frames.back().unnamed &&
           catalog.text(location.frames.back().name) !=
               resolver.resolve(location.address).back().name;
  });
}

ModuleChange improve_module(Catalog& catalog, ModuleId module, std::span<const LocationId> ids,
                            const symbols::ModuleSpec& spec, symbols::FileFinder& finder) {
  const auto resolver = symbols::make_resolver(spec, finder, symbols::Program::kEnded);
  const SymbolSource before = catalog.modules[module].symbols;
  ModuleChange change{.module = module,
                      .before = before,
                      .after = before,
                      .locations = static_cast<uint32_t>(ids.size())};
  // Without a build id, only the stored names can show that this is another file.
  change.contradicted = spec.kind == ModuleKind::kElf && spec.build_id.empty() &&
                        resolver->source() != SymbolSource::kMissing &&
                        contradicts_stored_names(*resolver, catalog, ids);
  if (change.contradicted) {
    change.unnamed = static_cast<uint32_t>(std::ranges::count_if(ids, [&](LocationId id) {
      const auto& frames = catalog.locations[id].frames;
      return frames.empty() || frames.back().unnamed;
    }));
    return change;
  }
  change.after = std::max(before, resolver->source());
  if (change.after != before) {
    catalog.modules.edit(module).symbols = change.after;
    change.changed = true;
  }
  for (const LocationId id : ids) {
    const Location& location = catalog.locations[id];
    const symbols::TextFrames found = resolver->resolve(location.address);
    const auto stored_detail = detail_of(location.frames);
    const auto found_detail = detail_of(found);
    // A better source groups nameless code by function, which adds no detail.
    if (found_detail > stored_detail || (found_detail == stored_detail && change.after != before)) {
      catalog.locations.edit(id).frames = symbols::intern_frames(catalog, found);
      change.changed = true;
      if (found_detail > stored_detail && !found.back().unnamed) ++change.improved;
    }
    if (location.frames.back().unnamed) ++change.unnamed;
  }
  return change;
}

}  // namespace

std::vector<ModuleChange> improve_symbols(Catalog& catalog, const SymbolOptions& options,
                                          int64_t wall_start_ns) {
  symbols::FileFinder finder(options);
  std::vector<std::vector<LocationId>> by_module(catalog.modules.size());
  for (uint32_t index = 0; index < catalog.locations.size(); ++index) {
    const auto id = static_cast<LocationId>(index);
    by_module[index_of(catalog.locations[id].module)].push_back(id);
  }
  std::vector<ModuleChange> changes;
  for (uint32_t index = 0; index < by_module.size(); ++index) {
    const auto module = static_cast<ModuleId>(index);
    if (by_module[index].empty() || catalog.modules[module].kind == ModuleKind::kNamed) continue;
    symbols::ModuleSpec spec = symbols::module_spec(catalog, module);
    spec.wall_start_ns = wall_start_ns;
    changes.push_back(improve_module(catalog, module, by_module[index], spec, finder));
  }
  return changes;
}

}  // namespace sonde
