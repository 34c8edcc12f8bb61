#include "analysis/filter.h"

#include <algorithm>
#include <utility>

namespace sonde {
namespace {

using Windows = std::vector<TimeRange>;  // In order, and apart.

const TimeRange* window_at(const Windows& windows, int64_t time_ns) {
  const auto window = std::ranges::upper_bound(windows, time_ns, {}, &TimeRange::end_ns);
  return window != windows.end() && window->contains(time_ns) ? &*window : nullptr;
}

int64_t last_time_ns(const TrackBatch& batch) {
  int64_t last_ns = TimeRange{}.start_ns;
  for (const std::span<const int64_t> times : times_of(batch)) {
    if (!times.empty()) last_ns = std::max(last_ns, times.back());
  }
  return last_ns;
}

// Copies the arguments of `row` to the last row of `to`.
template <typename Columns>
void copy_arguments(const Columns& from, size_t row, Columns& to) {
  for (Argument argument : std::ranges::equal_range(from.arguments, row, {}, &Argument::row)) {
    argument.row = static_cast<uint32_t>(to.size() - 1);
    to.arguments.push_back(argument);
  }
}

// Copies the events other than zones whose time `keep` accepts.
template <typename Keep>
void copy_points(const TrackBatch& from, Keep keep, TrackBatch& to) {
  const auto each_kept = [&](const auto& columns, const auto& copy) {
    for (size_t row = 0; row < columns.size(); ++row) {
      if (keep(columns.time_ns[row])) copy(columns, columns.time_ns[row], row);
    }
  };
  each_kept(from.samples, [&](const SampleColumns& in, int64_t time_ns, size_t row) {
    to.samples.push(time_ns, in.stack[row], in.weight[row], in.flags[row], in.metric[row]);
  });
  each_kept(from.instants, [&](const InstantColumns& in, int64_t time_ns, size_t row) {
    to.instants.push(time_ns, in.site[row]);
    copy_arguments(in, row, to.instants);
  });
  each_kept(from.counters, [&](const CounterColumns& in, int64_t time_ns, size_t row) {
    to.counters.push(time_ns, in.name[row], in.value[row]);
  });
  each_kept(from.frame_marks, [&](const FrameMarkColumns& in, int64_t time_ns, size_t row) {
    to.frame_marks.push(time_ns, in.name[row]);
  });
}

// One track's open zones. Those that were passed on are always the latest, so the position in an
// end is the same with and without the others.
class ZoneSieve {
 public:
  // Applies one edge, and returns its zone's site. `pass` says whether a beginning is passed on.
  SiteId apply(const ZoneColumns& from, size_t row, bool pass, ZoneColumns& to) {
    const ZoneEdge edge = from.edge[row];
    if (edge.is_begin()) {
      open_.push_back(edge.site());
      if (pass) {
        ++passed_;
        to.push(from.time_ns[row], edge);
        copy_arguments(from, row, to);
      }
      return edge.site();
    }
    if (edge.position() < passed_) {
      --passed_;
      to.push(from.time_ns[row], edge);
    }
    const auto zone = open_.end() - 1 - edge.position();
    const SiteId site = *zone;
    open_.erase(zone);
    return site;
  }

  // Only while none is passed on.
  void begin_all(int64_t time_ns, ZoneColumns& to) {
    for (const SiteId site : open_) to.push(time_ns, ZoneEdge::begin(site));
    passed_ = open_.size();
  }

  void end_passed(int64_t time_ns, ZoneColumns& to) {
    for (; passed_ > 0; --passed_) to.push(time_ns, ZoneEdge::end());
  }

 private:
  std::vector<SiteId> open_;
  size_t passed_ = 0;
};

// Cuts one track down to a range of time.
class RangeClipper {
 public:
  void clip(const TrackBatch& from, TimeRange range, TrackBatch& to) {
    for (size_t row = 0; row < from.zones.size(); ++row) {
      const int64_t time_ns = from.zones.time_ns[row];
      // A zone that ends just as the range starts is not in it.
      if (time_ns > range.start_ns || from.zones.edge[row].is_begin()) {
        advance(time_ns, range, to.zones);
      }
      sieve_.apply(from.zones, row, range.contains(time_ns), to.zones);
    }
    copy_points(from, [range](int64_t time_ns) { return range.contains(time_ns); }, to);
    if (to.size() > 0) advance(last_time_ns(from), range, to.zones);
  }

 private:
  void advance(int64_t time_ns, TimeRange range, ZoneColumns& to) {
    if (time_ns >= range.start_ns && !std::exchange(has_started_, true)) {
      sieve_.begin_all(range.start_ns, to);
    }
    if (time_ns >= range.end_ns) sieve_.end_passed(range.end_ns, to);
  }

  ZoneSieve sieve_;
  bool has_started_ = false;
};

// Cuts one track down to the times when one of `sites` is open on it, or a shared window is.
class WithinClipper {
 public:
  void clip(const TrackBatch& from, const std::vector<bool>& sites, const Windows& shared,
            TrackBatch& to) {
    own_.assign(depth_ > 0 ? 1 : 0, TimeRange{});
    for (size_t row = 0; row < from.zones.size(); ++row) {
      const int64_t time_ns = from.zones.time_ns[row];
      const ZoneEdge edge = from.zones.edge[row];
      advance(time_ns, to.zones);
      const TimeRange* window = window_at(shared, time_ns);
      const bool pass =
          depth_ > 0 || window != nullptr || (edge.is_begin() && sites[index_of(edge.site())]);
      if (sites[index_of(sieve_.apply(from.zones, row, pass, to.zones))]) {
        if (edge.is_begin() && depth_++ == 0) own_.push_back({.start_ns = time_ns});
        if (!edge.is_begin() && --depth_ == 0) own_.back().end_ns = time_ns;
      }
      pass_until_ns_ = window != nullptr ? window->end_ns : time_ns;
    }
    advance(last_time_ns(from), to.zones);
    const auto is_inside = [&](int64_t time_ns) {
      return window_at(own_, time_ns) != nullptr || window_at(shared, time_ns) != nullptr;
    };
    copy_points(from, is_inside, to);
  }

  // When the sites were open during the last batch. An end that lies outside it is open.
  const Windows& own_windows() const { return own_; }

 private:
  void advance(int64_t time_ns, ZoneColumns& to) {
    if (depth_ == 0 && time_ns >= pass_until_ns_) sieve_.end_passed(pass_until_ns_, to);
  }

  ZoneSieve sieve_;
  Windows own_;
  uint32_t depth_ = 0;
  int64_t pass_until_ns_ = 0;
};

// Finds when the `within` zone is open on each process's async lanes.
class AsyncWindowFinder final : public EventSink {
 public:
  AsyncWindowFinder(const Catalog& catalog, const Selection& selection)
      : catalog_(catalog), selection_(selection), lanes_(catalog.tracks.size()) {}

  bool is_needed() const {
    return !selection_.within.empty() &&
           std::ranges::any_of(catalog_.tracks.rows(), [this](auto& row) { return is_lane(row); });
  }

  void consume(const TrackBatch& batch) override {
    if (!is_lane(catalog_.tracks[batch.track])) return;
    Lane& lane = lanes_[index_of(batch.track)];
    unused_.clear();
    lane.clipper.clip(batch, selection_.within, {}, unused_);
    for (const TimeRange window : lane.clipper.own_windows()) {
      if (!lane.windows.empty() && lane.windows.back().end_ns == TimeRange{}.end_ns) {
        lane.windows.back().end_ns = window.end_ns;
      } else {
        lane.windows.push_back(window);
      }
    }
  }

  // By ProcessId.
  std::vector<Windows> finish() const {
    std::vector<Windows> by_process(catalog_.processes.size());
    for (size_t track = 0; track < lanes_.size(); ++track) {
      Windows& all = by_process[index_of(catalog_.tracks.rows()[track].process)];
      all.insert(all.end(), lanes_[track].windows.begin(), lanes_[track].windows.end());
    }
    for (Windows& windows : by_process) windows = unite(std::move(windows));
    return by_process;
  }

 private:
  struct Lane {
    WithinClipper clipper;
    Windows windows;
  };

  static Windows unite(Windows ranges) {
    std::ranges::sort(ranges, {}, &TimeRange::start_ns);
    Windows united;
    for (const TimeRange range : ranges) {
      if (united.empty() || range.start_ns > united.back().end_ns) united.push_back(range);
      united.back().end_ns = std::max(united.back().end_ns, range.end_ns);
    }
    return united;
  }

  bool is_lane(const Track& track) const {
    return track.kind == TrackKind::kAsync && selection_.processes[index_of(track.process)];
  }

  const Catalog& catalog_;
  const Selection& selection_;
  std::vector<Lane> lanes_;
  TrackBatch unused_;
};

bool is_start_up(const Catalog& catalog, StackId stack) {
  if (stack == StackId::kEmpty) return false;
  const auto& frames = catalog.locations[catalog.stacks[stack].location].frames;
  return !frames.empty() && catalog.text(frames.front().name) == kStartUpFrame;
}

void add_cpu_time(const Catalog& catalog, const SampleColumns& samples, UntimedCpu& cpu) {
  for (size_t row = 0; row < samples.size(); ++row) {
    if (samples.metric[row] != MetricId::kCpuTime) continue;
    const int64_t weight = std::min(samples.weight[row], INT64_MAX - cpu.all_ns);
    cpu.all_ns += weight;
    // Start-up is a remainder too, but it is known to come first.
    if ((samples.flags[row] & sample_flag::kRemainder) != 0 &&
        !is_start_up(catalog, samples.stack[row])) {
      cpu.untimed_ns += weight;
    }
  }
}

class FilterStage final : public EventSink {
 public:
  FilterStage(const Catalog& catalog, const Selection& selection,
              std::vector<Windows> async_windows, EventSink& next)
      : catalog_(catalog),
        selection_(selection),
        async_windows_(std::move(async_windows)),
        next_(next),
        within_clippers_(catalog.tracks.size()),
        range_clippers_(catalog.tracks.size()) {}

  void consume(const TrackBatch& batch) override {
    const uint32_t track = index_of(batch.track);
    if (!selection_.tracks[track]) return;
    if (!selection_.within.empty() || selection_.range != TimeRange{}) {
      add_cpu_time(catalog_, batch.samples, untimed_);
    }
    const TrackBatch* kept = &batch;
    // `within` comes first, because it needs to know when zones really began.
    if (!selection_.within.empty()) {
      const Windows& shared = async_windows_[index_of(catalog_.tracks[batch.track].process)];
      within_clippers_[track].clip(*kept, selection_.within, shared, reuse(within_, batch.track));
      kept = &within_;
    }
    if (selection_.range != TimeRange{}) {
      range_clippers_[track].clip(*kept, selection_.range, reuse(in_range_, batch.track));
      kept = &in_range_;
    }
    if (kept->size() > 0) next_.consume(*kept);
  }

  UntimedCpu untimed() const { return untimed_; }

 private:
  static TrackBatch& reuse(TrackBatch& batch, TrackId track) {
    batch.clear();
    batch.track = track;
    return batch;
  }

  const Catalog& catalog_;
  const Selection& selection_;
  std::vector<Windows> async_windows_;
  EventSink& next_;
  std::vector<WithinClipper> within_clippers_;
  std::vector<RangeClipper> range_clippers_;
  TrackBatch within_;
  TrackBatch in_range_;
  UntimedCpu untimed_;
};

}  // namespace

UntimedCpu replay_selection(Trace& trace, const Selection& selection, EventSink& sink) {
  if (selection.is_everything) {
    trace.replay(sink, {});
    return {};
  }
  AsyncWindowFinder finder(trace.catalog(), selection);
  if (finder.is_needed()) trace.replay(finder, selection.range);
  FilterStage stage(trace.catalog(), selection, finder.finish(), sink);
  // A remainder that lies outside the range may stand for time inside it.
  const bool has_stacks = trace.catalog().stacks.size() > 1;
  trace.replay(stage, has_stacks ? TimeRange{} : selection.range);
  return stage.untimed();
}

}  // namespace sonde
