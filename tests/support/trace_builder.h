// Tiny traces whose right answers can be read off the code that builds them.
#pragma once

#include <absl/strings/str_split.h>

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "model/memory_trace.h"

namespace sonde {

// Events go to the latest thread or lane, and may be given in any order. Without one they go to
// thread 100 of the process "app". The trace starts at time zero.
class TraceBuilder {
 public:
  TraceBuilder& process(int64_t pid, std::string_view name) {
    catalog().processes.add({.pid = pid, .name = catalog().intern(name)});
    return thread(pid, name);
  }
  TraceBuilder& thread(int64_t tid, std::string_view name) {
    return add_track(TrackKind::kThread, tid, name);
  }
  TraceBuilder& lane(int64_t number) { return add_track(TrackKind::kAsync, number, ""); }

  // Zones may overlap. Of two that start together, the longer is the outer.
  TraceBuilder& zone(std::string_view name, int64_t start_ns, int64_t end_ns,
                     std::string_view domain = {}) {
    zones_[track(end_ns)].push_back({site(name, domain), start_ns, end_ns});
    return *this;
  }
  TraceBuilder& unfinished_zone(std::string_view name, int64_t start_ns, int64_t end_ns) {
    zone(name, start_ns, end_ns).zones_[track(end_ns)].back().unfinished = true;
    return *this;
  }

  // `frames` is as in `stack`.
  TraceBuilder& sample(std::string_view frames, int64_t time_ns, int64_t weight,
                       uint8_t flags = 0) {
    return sample(stack(frames), time_ns, weight, flags);
  }
  TraceBuilder& sample(StackId leaf, int64_t time_ns, int64_t weight, uint8_t flags = 0) {
    samples_.emplace(std::pair(track(time_ns), time_ns), Sample{leaf, weight, flags, metric_});
    return *this;
  }
  // For the samples that follow.
  TraceBuilder& metric(std::string_view name, Unit unit) {
    metric_ = catalog().metrics.add({catalog().intern(name), unit});
    return *this;
  }
  TraceBuilder& instant(std::string_view name, int64_t time_ns) {
    instants_.emplace(std::pair(track(time_ns), time_ns), site(name, {}));
    return *this;
  }
  TraceBuilder& counter(std::string_view name, int64_t time_ns, double value) {
    counters_.emplace(std::pair(track(time_ns), time_ns), std::pair(catalog().intern(name), value));
    return *this;
  }
  TraceBuilder& frame_mark(int64_t time_ns, std::string_view name = {}) {
    frame_marks_.emplace(std::pair(track(time_ns), time_ns), catalog().intern(name));
    return *this;
  }
  TraceBuilder& crash(int signal, std::string_view frames, int64_t time_ns) {
    info().crashes.push_back({track(time_ns), time_ns, signal, 0, stack(frames)});
    return *this;
  }

  // "main@10;libm.so`alpha|spin": from the root, with ';' between locations. Each may have a
  // module, which is otherwise "app", and inlined frames after '|'. A line in "app.cpp" follows
  // '@'.
  StackId stack(std::string_view frames) {
    StackId leaf = StackId::kEmpty;
    for (const std::string& text : split(frames, ';'))
      leaf = catalog().intern_stack(leaf, location(text));
    return leaf;
  }

  Catalog& catalog() { return trace_.catalog(); }
  TraceInfo& info() { return trace_.info(); }

  // Each batch covers `batch_ns` of one track, and the tracks take turns.
  MemoryTrace build(int64_t batch_ns = TimeRange{}.end_ns) {
    std::map<std::pair<int64_t, TrackId>, TrackBatch> batches;
    const auto batch_at = [&](std::pair<TrackId, int64_t> when) -> TrackBatch& {
      TrackBatch& batch = batches[{when.second / batch_ns, when.first}];
      batch.track = when.first;
      return batch;
    };
    for (auto& [id, zones] : zones_) {
      for (const auto& [time_ns, edge] : edges_of(zones))
        batch_at({id, time_ns}).zones.push(time_ns, edge);
    }
    for (const auto& [when, row] : samples_) {
      batch_at(when).samples.push(when.second, row.stack, row.weight, row.flags, row.metric);
    }
    for (const auto& [when, id] : instants_) batch_at(when).instants.push(when.second, id);
    for (const auto& [when, row] : counters_)
      batch_at(when).counters.push(when.second, row.first, row.second);
    for (const auto& [when, name] : frame_marks_)
      batch_at(when).frame_marks.push(when.second, name);

    MemoryTrace trace;
    trace.catalog() = std::move(catalog());
    trace.info() = info();
    for (const auto& [key, batch] : batches) trace.consume(batch);
    return trace;
  }

 private:
  struct Zone {
    SiteId site{};
    int64_t start_ns = 0;
    int64_t end_ns = 0;
    bool unfinished = false;
  };
  struct Sample {
    StackId stack{};
    int64_t weight = 0;
    uint8_t flags = 0;
    MetricId metric{};
  };
  template <typename Event>
  using Timeline = std::multimap<std::pair<TrackId, int64_t>, Event>;

  static std::vector<std::string> split(std::string_view text, char separator) {
    return absl::StrSplit(std::string(text), separator, absl::SkipEmpty());
  }

  static std::vector<std::pair<int64_t, ZoneEdge>> edges_of(std::vector<Zone>& zones) {
    std::ranges::stable_sort(
        zones, {}, [](const Zone& zone) { return std::pair(zone.start_ns, -zone.end_ns); });
    std::vector<std::pair<int64_t, ZoneEdge>> edges;
    std::vector<Zone> open;
    const auto end_until = [&](int64_t time_ns) {
      while (!open.empty()) {
        const auto first = std::ranges::min_element(open.rbegin(), open.rend(), {}, &Zone::end_ns);
        if (first->end_ns > time_ns) return;
        const auto position = static_cast<uint32_t>(first - open.rbegin());
        edges.emplace_back(first->end_ns, ZoneEdge::end(position, first->unfinished));
        open.erase(first.base() - 1);
      }
    };
    for (const Zone& zone : zones) {
      end_until(zone.start_ns);
      edges.emplace_back(zone.start_ns, ZoneEdge::begin(zone.site));
      open.push_back(zone);
    }
    end_until(TimeRange{}.end_ns);
    return edges;
  }

  TraceBuilder& add_track(TrackKind kind, int64_t tid, std::string_view name) {
    if (catalog().processes.size() == 0)
      catalog().processes.add({.pid = 100, .name = catalog().intern("app")});
    const auto owner = static_cast<ProcessId>(catalog().processes.size() - 1);
    catalog().tracks.add({owner, kind, tid, catalog().intern(name)});
    return *this;
  }

  // The track for an event at `time_ns`.
  TrackId track(int64_t time_ns) {
    if (catalog().tracks.size() == 0) thread(100, "app");
    info().end_ns = std::max(info().end_ns, time_ns);
    return static_cast<TrackId>(catalog().tracks.size() - 1);
  }

  SiteId site(std::string_view name, std::string_view domain) {
    return catalog().intern_site(
        {.name = catalog().intern(name), .domain = catalog().intern(domain)});
  }

  LocationId location(const std::string& text) {
    if (text.starts_with('['))
      return catalog().intern_location(ModuleId::kNone, Frame{.name = catalog().intern(text)});
    const auto [entry, is_new] = locations_.try_emplace(text);
    if (!is_new) return entry->second;
    const size_t tick = text.find('`');
    const std::string module = tick == std::string::npos ? "app" : text.substr(0, tick);
    Location row{catalog().intern_module(ModuleKind::kElf, "/bin/" + module), locations_.size()};
    for (const std::string& name : split(text.substr(tick + 1), '|')) {
      const size_t at = name.find('@');
      Frame frame{.name = catalog().intern(name.substr(0, at))};
      if (at != std::string::npos) {
        frame.file = catalog().intern("/src/app.cpp");
        frame.line = std::stoul(name.substr(at + 1));
      }
      row.frames.insert(row.frames.begin(), frame);
    }
    return entry->second = catalog().locations.add(row);
  }

  MemoryTrace trace_;
  MetricId metric_ = MetricId::kCpuTime;
  std::map<std::string, LocationId> locations_;
  std::map<TrackId, std::vector<Zone>> zones_;
  Timeline<Sample> samples_;
  Timeline<SiteId> instants_;
  Timeline<std::pair<StringId, double>> counters_;
  Timeline<StringId> frame_marks_;
};

}  // namespace sonde
