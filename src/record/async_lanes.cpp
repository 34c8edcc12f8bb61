#include "record/async_lanes.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/units.h"

namespace sonde {

void append_arguments(const ZoneArguments& arguments, size_t row, std::vector<Argument>& column) {
  for (const Argument& argument : arguments) {
    column.emplace_back(argument).row = static_cast<uint32_t>(row);
  }
}

void AsyncLanes::start(uint64_t id, int64_t time_ns, SiteId site, ZoneArguments arguments) {
  gathered_.push_back({id, time_ns, ZoneEdge::begin(site), std::move(arguments)});
}

void AsyncLanes::end(uint64_t id, int64_t time_ns) {
  gathered_.push_back({id, time_ns, ZoneEdge::end()});
}

void AsyncLanes::finish_round(EventSink& sink) {
  if (gathered_.empty()) return;
  std::vector<Edge> edges = std::exchange(gathered_, {});
  std::ranges::stable_sort(edges, {}, &Edge::time_ns);
  std::erase_if(edges, [this](Edge& edge) {
    return !(edge.edge.is_begin() ? place_start(edge) : place_end(edge));
  });
  emit(edges, sink);
}

void AsyncLanes::close(int64_t end_ns, EventSink& sink) {
  while (!gathered_.empty()) finish_round(sink);
  for (const auto& [id, lane] : busy_) gathered_.push_back({id, end_ns, ZoneEdge::end(0, true)});
  finish_round(sink);
}

bool AsyncLanes::place_start(Edge& edge) {
  if (busy_.contains(edge.id)) return false;
  const size_t lanes = busy_.size() + idle_.size();
  if (!idle_.empty() && idle_.front().last_ns <= edge.time_ns) {
    edge.track = idle_.front().track;
    idle_.pop_front();
  } else if (lanes < kMaxLanes) {
    edge.track = recording_.catalog.tracks.add(
        {.process = process_, .kind = TrackKind::kAsync, .tid = static_cast<int64_t>(lanes)});
  } else {
    recording_.info.add_loss(
        "ranges", 1, fmt::format("a process had over {} open at once", format_count(kMaxLanes)));
    return false;
  }
  busy_[edge.id] = {edge.track, edge.time_ns};
  return true;
}

// An end that never finds its start is of a range that was dropped, or that a parent began.
bool AsyncLanes::place_end(Edge& edge) {
  const auto found = busy_.find(edge.id);
  if (found == busy_.end()) {
    if (!std::exchange(edge.has_waited, true)) gathered_.push_back(edge);
    return false;
  }
  edge.track = found->second.track;
  edge.time_ns = std::max(edge.time_ns, found->second.last_ns);
  idle_.push_back({edge.track, edge.time_ns});
  busy_.erase(found);
  return true;
}

void AsyncLanes::emit(std::vector<Edge>& edges, EventSink& sink) {
  std::ranges::stable_sort(edges, {}, &Edge::track);
  TrackBatch& batch = recording_.batch;
  for (size_t i = 0; i < edges.size(); ++i) {
    append_arguments(edges[i].arguments, batch.zones.size(), batch.zones.arguments);
    batch.zones.push(edges[i].time_ns, edges[i].edge);
    if (i + 1 == edges.size() || edges[i + 1].track != edges[i].track) {
      recording_.deliver(edges[i].track, sink);
    }
  }
}

}  // namespace sonde
