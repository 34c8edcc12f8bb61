#pragma once

#include <array>
#include <cstdint>

#include "model/catalog.h"
#include "store/payload.h"

namespace sonde::store {

constexpr Tag tag_of(StringId /*id*/) { return Tag::kStrings; }
constexpr Tag tag_of(ModuleId /*id*/) { return Tag::kModules; }
constexpr Tag tag_of(LocationId /*id*/) { return Tag::kLocations; }
constexpr Tag tag_of(StackId /*id*/) { return Tag::kStacks; }
constexpr Tag tag_of(SiteId /*id*/) { return Tag::kSites; }
constexpr Tag tag_of(MetricId /*id*/) { return Tag::kMetrics; }
constexpr Tag tag_of(ProcessId /*id*/) { return Tag::kProcesses; }
constexpr Tag tag_of(TrackId /*id*/) { return Tag::kTracks; }

// Calls `visit(table, Id{})` for each table but the strings, in an order in which a row refers only
// to strings, to earlier tables and to earlier rows.
void for_each_table(auto& catalog, auto visit) {
  visit(catalog.modules, ModuleId{});
  visit(catalog.locations, LocationId{});
  visit(catalog.stacks, StackId{});
  visit(catalog.sites, SiteId{});
  visit(catalog.metrics, MetricId{});
  visit(catalog.processes, ProcessId{});
  visit(catalog.tracks, TrackId{});
}

// The number of rows in each table. Threads check ids against a copy while the catalog changes.
class CatalogSizes {
 public:
  static constexpr uint32_t kTagCount = static_cast<uint32_t>(Tag::kTracks) + 1;

  CatalogSizes() = default;
  explicit CatalogSizes(const Catalog& catalog) {
    (*this)[Tag::kStrings] = catalog.strings.size();
    for_each_table(catalog,
                   [&](const auto& table, auto id) { (*this)[tag_of(id)] = table.size(); });
  }

  uint32_t& operator[](Tag table) { return rows_[static_cast<uint32_t>(table)]; }
  uint32_t operator[](Tag table) const { return rows_[static_cast<uint32_t>(table)]; }

  template <typename Id>
  void check(Id id) const {
    require(index_of(id) < (*this)[tag_of(id)], "an id is not in the catalog");
  }

 private:
  std::array<uint32_t, kTagCount> rows_{};
};

}  // namespace sonde::store
