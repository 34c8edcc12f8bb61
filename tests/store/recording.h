// Drives a TraceWriter as a recorder does, and remembers what it was given.
#pragma once

#include <random>
#include <string>

#include "store/content.h"
#include "store/files.h"
#include "store/writer.h"

namespace sonde::testing_store {

struct Recording {
  Catalog catalog;
  TraceInfo info{.format = "sonde"};
  UniqueFd file = memory_file();
  TraceWriter writer{file.get(), "x.sonde", catalog, info};
  Content given;

  TrackId add_track() { return catalog.tracks.add({.process = catalog.processes.add({})}); }
  SiteId site(std::string_view name) { return catalog.intern_site({catalog.intern(name)}); }

  void add(const TrackBatch& batch) {
    writer.consume(batch);
    given.consume(batch);
  }
  void add_edge(TrackId track, int64_t time_ns, ZoneEdge edge) {
    TrackBatch batch{.track = track};
    batch.zones.push(time_ns, edge);
    add(batch);
  }
  void add_sample(TrackId track, int64_t time_ns, StackId stack = {}) {
    TrackBatch batch{.track = track};
    batch.samples.push(time_ns, stack, 1);
    add(batch);
  }

  std::string finish() {
    writer.finish();
    return content_of(file);
  }
};

// Records a little of everything, in three flushes. samples/version1.sonde holds the same.
inline std::string record_tour(Recording& r) {
  Catalog& catalog = r.catalog;
  const ProcessId process = catalog.processes.add({.pid = 41, .parent_pid = 40});
  const TrackId main =
      catalog.tracks.add({process, TrackKind::kThread, 42, catalog.intern("main")});
  const ModuleId app = catalog.intern_module(ModuleKind::kElf, "/bin/app", "0abc");
  const LocationId caller = catalog.intern_location(app, 0x1000);
  const StackId root = catalog.intern_stack(StackId::kEmpty, caller);
  const SiteId frame = catalog.intern_site(
      {catalog.intern("frame"), catalog.intern("game"), catalog.intern("a.c"), 7, 0xff00ff00});
  const SiteId load = r.site("load\xff");
  const StringId key = catalog.intern("key");
  r.info = {.format = "sonde",
            .start_ns = 100,
            .end_ns = 200,
            .wall_start_ns = 1'700'000'000'000'000'000,
            .host = "host",
            .command = "app -x",
            .sampler = "perf",
            .sample_period_ns = 1000};
  TrackBatch batch{.track = main};
  batch.zones.push(110, ZoneEdge::begin(frame));
  batch.zones.push(120, ZoneEdge::begin(load));
  batch.zones.arguments = {{0, key, int64_t{-5}}, {1, key, uint64_t{6}}, {1, key, 0.5}};
  batch.samples.push(130, root, 1000);
  batch.counters.push(140, catalog.intern("fps"), 59.5);
  r.add(batch);
  r.writer.flush();

  const TrackId lane = catalog.tracks.add({process, TrackKind::kAsync, 1});
  const StackId leaf = catalog.intern_stack(root, kKernelFrame);
  const MetricId bytes = catalog.metrics.add({catalog.intern("heap"), Unit::kBytes});
  batch.clear();
  batch.zones.push(210, ZoneEdge::end(1));
  batch.samples.push(220, leaf, 64, sample_flag::kCut, bytes);
  batch.instants.push(230, load);
  batch.instants.arguments = {{0, key, catalog.intern("value")}};
  batch.frame_marks.push(240, key);
  r.add(batch);
  r.add_edge(lane, 250, ZoneEdge::begin(frame));
  r.info.end_ns = 300;
  r.writer.flush();

  batch.clear();
  batch.zones.push(310, ZoneEdge::end());
  batch.samples.push(320, root, 1000);
  r.add(batch);
  r.add_edge(lane, 330, ZoneEdge::end(0, true));
  catalog.locations.edit(caller).frames = {
      {catalog.intern("inner"), catalog.intern("_Z5innerv"), catalog.intern("a.c"), 3},
      {.name = catalog.intern("app+0xf00"), .unnamed = true}};
  catalog.modules.edit(app).symbols = SymbolSource::kDebugInfo;
  catalog.processes.edit(process) = {41, 40, catalog.intern("app"), catalog.intern("app -x")};
  r.info.end_ns = 400;
  r.info.ending = Ending::kSignalled;
  r.info.ending_code = 11;
  r.info.crashes = {{main, 390, 11, 8, leaf}};
  r.info.add_loss("samples", 2, "a ring was full");
  r.info.add_warning("stripped", "app has no symbols");
  return r.finish();
}

// Makes a recording from a seed: every table and kind of event, edits, and flushes at any point.
class RandomRecorder {
 public:
  RandomRecorder(Recording& recording, uint64_t seed, int64_t start_ns, int64_t max_step_ns)
      : r_(recording), random_(seed), max_step_ns_(max_step_ns) {
    r_.info.start_ns = r_.info.end_ns = start_ns;
    for (uint64_t table = 0; table < kTables; ++table) change_catalog(table);
  }

  std::string record(size_t step_count) {
    for (size_t step = 0; step < step_count; ++step) {
      change_catalog(below(kTables));
      add_batch(pick<TrackId>(r_.catalog.tracks));
      if (below(8) == 0) r_.info.add_warning(bytes(), bytes());
      if (below(3) == 0) r_.writer.flush();
    }
    std::string file = r_.finish();
    for (const auto& [track, state] : tracks_) {
      TrackBatch ends{.track = track};
      for (uint32_t i = 0; i < state.open_count; ++i) {
        ends.zones.push(r_.info.end_ns, ZoneEdge::end(0, true));
      }
      r_.given.consume(ends);  // The reader is to make these up.
    }
    return file;
  }

 private:
  static constexpr uint64_t kTables = 7;

  struct TrackState {
    int64_t elapsed_ns = 0;
    uint32_t open_count = 0;
  };

  uint64_t below(uint64_t limit) { return random_() % limit; }
  uint64_t any_size() {
    const uint64_t shift = below(64);
    return random_() >> shift;
  }
  int64_t any_signed() { return static_cast<int64_t>(below(2) == 0 ? any_size() : ~any_size()); }
  uint32_t any_32() { return static_cast<uint32_t>(any_size()); }
  double any_real() { return static_cast<double>(any_signed()) / 3; }
  std::string bytes() {
    std::string text(below(6), '\0');
    for (char& byte : text) byte = static_cast<char>(random_());
    return text;
  }
  StringId text() { return r_.catalog.intern(bytes()); }
  template <typename Id>
  Id pick(const auto& table) {
    return static_cast<Id>(below(table.size()));
  }

  template <typename Id, typename Row>
  void add_or_edit(Table<Id, Row>& table, const Row& row) {
    if (table.size() > 0 && below(3) == 0) {
      table.edit(pick<Id>(table)) = row;
    } else {
      table.add(row);
    }
  }

  void change_catalog(uint64_t table) {
    Catalog& c = r_.catalog;
    if (table == 0) {
      add_or_edit(c.modules, {text(), text(), static_cast<ModuleKind>(below(3)),
                              static_cast<SymbolSource>(below(5))});
    } else if (table == 1) {
      Location location{pick<ModuleId>(c.modules), any_size()};
      location.frames.resize(below(4));
      for (Frame& frame : location.frames)
        frame = {text(), text(), text(), any_32(), below(2) == 0};
      add_or_edit(c.locations, location);
    } else if (table == 2) {
      c.stacks.add({pick<StackId>(c.stacks), pick<LocationId>(c.locations)});
    } else if (table == 3) {
      add_or_edit(c.sites, {text(), text(), text(), any_32(), any_32()});
    } else if (table == 4) {
      add_or_edit(c.metrics, {text(), static_cast<Unit>(below(3))});
    } else if (table == 5) {
      add_or_edit(c.processes, {any_signed(), any_signed(), text(), text()});
    } else {
      add_or_edit(c.tracks, {pick<ProcessId>(c.processes), static_cast<TrackKind>(below(2)),
                             any_signed(), text()});
    }
  }

  void add_arguments(auto& events) {
    while (below(3) == 0) {
      const std::array<Argument::Value, 4> values{any_signed(), any_size(), any_real(), text()};
      events.arguments.push_back(
          {static_cast<uint32_t>(events.size() - 1), text(), values.at(below(4))});
    }
  }

  void add_batch(TrackId track) {
    const Catalog& c = r_.catalog;
    TrackState& state = tracks_[track];
    TrackBatch batch{.track = track};
    for (uint64_t left = below(40); left > 0; --left) {
      state.elapsed_ns += static_cast<int64_t>(any_size() % static_cast<uint64_t>(max_step_ns_));
      const int64_t now_ns = r_.info.start_ns + state.elapsed_ns;
      r_.info.end_ns = std::max(r_.info.end_ns, now_ns);
      const uint64_t kind = below(11);
      if (kind == 0) {
        batch.samples.push(now_ns, pick<StackId>(c.stacks), any_32(),
                           static_cast<uint8_t>(below(8)), pick<MetricId>(c.metrics));
      } else if (kind == 1) {
        batch.instants.push(now_ns, pick<SiteId>(c.sites));
        add_arguments(batch.instants);
      } else if (kind == 2) {
        batch.counters.push(now_ns, text(), any_real());
      } else if (kind == 3) {
        batch.frame_marks.push(now_ns, text());
      } else if (kind < 7 || state.open_count == 0) {
        batch.zones.push(now_ns, ZoneEdge::begin(pick<SiteId>(c.sites)));
        add_arguments(batch.zones);
        ++state.open_count;
      } else {
        const auto position = static_cast<uint32_t>(below(state.open_count--));
        batch.zones.push(now_ns, ZoneEdge::end(position, below(9) == 0));
      }
    }
    r_.add(batch);
  }

  Recording& r_;
  std::mt19937_64 random_;
  int64_t max_step_ns_;
  std::map<TrackId, TrackState> tracks_;
};

}  // namespace sonde::testing_store
