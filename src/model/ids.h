#pragma once

#include <cstdint>

namespace sonde {

// Each id is the index of a row in one table of the Catalog. Where an id has a named zero, that
// row exists in every catalog.
enum class StringId : uint32_t { kEmpty };
enum class ModuleId : uint32_t { kNone };
enum class LocationId : uint32_t {};
enum class StackId : uint32_t { kEmpty };
enum class SiteId : uint32_t {};
enum class MetricId : uint32_t { kCpuTime };
enum class ProcessId : uint32_t {};
enum class TrackId : uint32_t {};

template <typename Id>
constexpr uint32_t index_of(Id id) {
  return static_cast<uint32_t>(id);
}

}  // namespace sonde
