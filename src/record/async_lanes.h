#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <deque>
#include <vector>

#include "record/recording.h"

namespace sonde {

using ZoneArguments = absl::InlinedVector<Argument, 2>;

void append_arguments(const ZoneArguments& arguments, size_t row, std::vector<Argument>& column);

// Lays out a process's ranges, which any thread may end and which overlap freely, on as few tracks
// as it can, with one range at a time on each.
//
// Threads are read one after another, so an end can be seen before its start. Edges are gathered
// for a whole round and then sorted, and an end without a start waits for one more round.
class AsyncLanes {
 public:
  static constexpr size_t kMaxLanes = 65'536;

  AsyncLanes(Recording& recording, ProcessId process) : recording_(recording), process_(process) {}

  void start(uint64_t id, int64_t time_ns, SiteId site, ZoneArguments arguments);
  void end(uint64_t id, int64_t time_ns);

  void finish_round(EventSink& sink);
  // Ends the open ranges as unfinished.
  void close(int64_t end_ns, EventSink& sink);

 private:
  struct Edge {
    uint64_t id;
    int64_t time_ns;
    ZoneEdge edge;
    ZoneArguments arguments;
    bool has_waited = false;
    TrackId track{};
  };
  struct Lane {
    TrackId track;
    int64_t last_ns;
  };

  bool place_start(Edge& edge);
  bool place_end(Edge& edge);
  void emit(std::vector<Edge>& edges, EventSink& sink);

  Recording& recording_;
  ProcessId process_;
  std::vector<Edge> gathered_;
  absl::flat_hash_map<uint64_t, Lane> busy_;  // By the id of the range.
  std::deque<Lane> idle_;                     // Longest idle first.
};

}  // namespace sonde
