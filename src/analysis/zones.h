// Zones, added up by name and domain.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <string_view>
#include <vector>

#include "analysis/distribution.h"
#include "analysis/numbered_names.h"
#include "analysis/partition.h"
#include "model/events.h"

namespace sonde {

struct ZoneRow {
  std::string_view name;
  std::string_view domain;
  uint64_t count = 0;
  uint64_t unfinished = 0;
  int64_t total_ns = 0;  // While at least one was open, added up over tracks.
  int64_t self_ns = 0;   // While one was the latest open zone of its track.
  int64_t p50_ns = 0;
  int64_t p95_ns = 0;
  int64_t max_ns = 0;
};

class ZoneFold final : public EventSink {
 public:
  ZoneFold(const Catalog& catalog, const SiteNames& names, Partition partition);

  void consume(const TrackBatch& batch) override;

  // The rows of each part, in no particular order. This frees the fold's memory as it goes.
  std::vector<std::vector<ZoneRow>> finish() &&;

 private:
  // Sums are unsigned because they wrap: a beginning subtracts its time, and an end adds its own.
  struct Group {
    uint64_t self_ns = 0;
    uint64_t total_ns = 0;
    uint64_t unfinished = 0;
    uint32_t open = 0;  // On the current track.
    uint32_t part = 0;
    Distribution durations;
    SiteId site{};

    void add_leaf(uint64_t duration_ns) {
      self_ns += duration_ns;
      total_ns += open == 0 ? duration_ns : 0;
      durations.add(duration_ns);
    }
  };
  struct OpenZone {
    Group* group = nullptr;
    uint64_t start_ns = 0;
  };
  struct TrackState {
    std::vector<OpenZone> stack;  // The first stands for "no zone"; those past `depth` are spare.
    size_t depth = 0;
    uint64_t last_ns = 0;
  };
  struct SiteCache {
    Group* group = nullptr;
    uint32_t part = ~0U;
  };

  void switch_to(TrackState& track);
  void look_up(SiteId site, uint32_t part);

  const Catalog& catalog_;
  const SiteNames& names_;
  Partition partition_;
  Group outside_;  // Takes the self time when no zone is open.
  std::deque<Group> groups_;
  absl::flat_hash_map<std::pair<std::pair<uint32_t, StringId>, uint32_t>, uint32_t> group_index_;
  std::vector<SiteCache> sites_;
  std::vector<TrackState> tracks_;
  TrackState* current_ = nullptr;
};

}  // namespace sonde
