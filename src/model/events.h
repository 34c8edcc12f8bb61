// Events, in batches of columns. Times are nanoseconds on the trace's one clock.
//
// A batch holds every kind of event of one track over a stretch of time, and a track's batches
// come in order. So "which zones were open at this sample" is a fold that needs no sorting and no
// second pass. Batches of different tracks interleave in no promised order.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "model/ids.h"

namespace sonde {

// The beginning or the end of a zone. Zones travel as edges, not intervals, so that a zone that
// never ends is on disk as soon as it begins.
//
// An end names its zone by position among the track's open ones, latest first. That is 0 when
// zones nest, and more when they overlap, as ranges of two NVTX domains may. Time belongs to the
// latest open zone as self time.
class ZoneEdge {
 public:
  ZoneEdge() = default;

  static constexpr ZoneEdge begin(SiteId site) { return ZoneEdge(index_of(site) << 1); }
  // An unfinished zone was still open when its thread, or what is known of it, ended.
  static constexpr ZoneEdge end(uint32_t position = 0, bool unfinished = false) {
    return ZoneEdge(position << 2 | (unfinished ? 2U : 0U) | 1U);
  }
  static constexpr ZoneEdge from_code(uint32_t code) { return ZoneEdge(code); }

  constexpr bool is_begin() const { return (code_ & 1) == 0; }
  constexpr SiteId site() const { return static_cast<SiteId>(code_ >> 1); }  // Of a beginning.
  constexpr uint32_t position() const { return code_ >> 2; }                 // Of an end.
  constexpr bool unfinished() const { return (code_ & 2) != 0; }             // Of an end.
  constexpr uint32_t code() const { return code_; }  // Small for usual edges; stored in traces.

  bool operator==(const ZoneEdge&) const = default;

 private:
  explicit constexpr ZoneEdge(uint32_t code) : code_(code) {}
  uint32_t code_;
};

// No track has more zones open at once.
constexpr uint32_t kMaxOpenZones = 1U << 20;

// A value attached to the beginning of a zone, or to an instant.
struct Argument {
  using Value = std::variant<int64_t, uint64_t, double, StringId>;

  uint32_t row = 0;  // In the batch's columns. Arguments are in the order of their rows.
  StringId key{};
  Value value;

  bool operator==(const Argument&) const = default;
};

struct ZoneColumns {
  std::vector<int64_t> time_ns;
  std::vector<ZoneEdge> edge;
  std::vector<Argument> arguments;

  size_t size() const { return time_ns.size(); }
  void push(int64_t at_ns, ZoneEdge zone_edge) {
    time_ns.push_back(at_ns);
    edge.push_back(zone_edge);
  }
  bool operator==(const ZoneColumns&) const = default;
};

// Bits of `SampleColumns::flags`. They are stored in traces.
namespace sample_flag {
constexpr uint8_t kCut = 1;      // The stack stops short of the thread's root.
constexpr uint8_t kGuessed = 2;  // Code without unwind tables was passed by its frame pointer.
// Not a sample, but time known from the CPU clock that no sample stands for. It counts in weights
// and shares, and not in the number of samples.
constexpr uint8_t kRemainder = 4;
}  // namespace sample_flag

struct SampleColumns {
  std::vector<int64_t> time_ns;
  std::vector<StackId> stack;
  std::vector<int64_t> weight;  // In the unit of the metric; never negative.
  std::vector<MetricId> metric;
  std::vector<uint8_t> flags;

  size_t size() const { return time_ns.size(); }
  void push(int64_t at_ns, StackId at_stack, int64_t its_weight, uint8_t its_flags = 0,
            MetricId its_metric = MetricId::kCpuTime) {
    time_ns.push_back(at_ns);
    stack.push_back(at_stack);
    weight.push_back(its_weight);
    metric.push_back(its_metric);
    flags.push_back(its_flags);
  }
  bool operator==(const SampleColumns&) const = default;
};

struct InstantColumns {
  std::vector<int64_t> time_ns;
  std::vector<SiteId> site;
  std::vector<Argument> arguments;

  size_t size() const { return time_ns.size(); }
  void push(int64_t at_ns, SiteId at_site) {
    time_ns.push_back(at_ns);
    site.push_back(at_site);
  }
  bool operator==(const InstantColumns&) const = default;
};

// A counter belongs to its process, and its values lie on the tracks that set them.
struct CounterColumns {
  std::vector<int64_t> time_ns;
  std::vector<StringId> name;
  std::vector<double> value;

  size_t size() const { return time_ns.size(); }
  void push(int64_t at_ns, StringId its_name, double its_value) {
    time_ns.push_back(at_ns);
    name.push_back(its_name);
    value.push_back(its_value);
  }
  bool operator==(const CounterColumns&) const = default;
};

// The boundary between two frames of the series `name`; the main series has no name.
struct FrameMarkColumns {
  std::vector<int64_t> time_ns;
  std::vector<StringId> name;

  size_t size() const { return time_ns.size(); }
  void push(int64_t at_ns, StringId its_name) {
    time_ns.push_back(at_ns);
    name.push_back(its_name);
  }
  bool operator==(const FrameMarkColumns&) const = default;
};

// Within each kind, times never decrease, from one batch of the track to the next as well. An
// event lies inside the zones that are open at its time once this batch's edges up to that time
// are applied.
struct TrackBatch {
  TrackId track{};
  ZoneColumns zones;
  SampleColumns samples;
  InstantColumns instants;
  CounterColumns counters;
  FrameMarkColumns frame_marks;

  size_t size() const {
    return zones.size() + samples.size() + instants.size() + counters.size() + frame_marks.size();
  }
  // Empties the columns and keeps their memory.
  void clear() {
    const auto clear_all = [](auto&... column) { (column.clear(), ...); };
    clear_all(zones.time_ns, zones.edge, zones.arguments);
    clear_all(samples.time_ns, samples.stack, samples.weight, samples.metric, samples.flags);
    clear_all(instants.time_ns, instants.site, instants.arguments);
    clear_all(counters.time_ns, counters.name, counters.value);
    clear_all(frame_marks.time_ns, frame_marks.name);
  }
  bool operator==(const TrackBatch&) const = default;
};

// The time column of each kind of event, in the order of the batch's members.
inline std::array<std::span<const int64_t>, 5> times_of(const TrackBatch& batch) {
  return {batch.zones.time_ns, batch.samples.time_ns, batch.instants.time_ns,
          batch.counters.time_ns, batch.frame_marks.time_ns};
}

// Takes batches, from one thread at a time. A batch lasts only for the call.
class EventSink {
 public:
  virtual ~EventSink() = default;
  virtual void consume(const TrackBatch& batch) = 0;
};

}  // namespace sonde
