#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <cmath>

#include "analysis/rows.h"

namespace sonde {
namespace {

using testing::ElementsAre;
using testing::Key;

TEST(ZoneSummary, CountsARecursiveZoneOnce) {
  const auto walk =
      summarize_zones(TraceBuilder{}.zone("walk", 0, 100).zone("walk", 10, 60).build()).at("walk");
  EXPECT_EQ(walk.count, 2);
  EXPECT_EQ(walk.total_ns, 100);
  EXPECT_EQ(walk.self_ns, 100);
}

TEST(ZoneSummary, AddsUpOneNameOnTwoThreadsAtOnce) {
  auto trace = TraceBuilder{}.zone("work", 0, 100).thread(2, "b").zone("work", 10, 60).build(20);
  EXPECT_EQ(summarize_zones(std::move(trace)).at("work").total_ns, 150);
}

TEST(ZoneSummary, GivesOverlappingTimeToTheLatestZone) {
  const auto zones =
      summarize_zones(TraceBuilder{}.zone("load", 0, 50, "io").zone("load", 30, 90).build());
  EXPECT_EQ(zones.at("load@io").total_ns, 50);
  EXPECT_EQ(zones.at("load@io").self_ns, 30);
  EXPECT_EQ(zones.at("load").self_ns, 60);
}

TEST(ZoneSummary, CountsUnfinishedZones) {
  const auto zones =
      summarize_zones(TraceBuilder{}.zone("a", 0, 5).unfinished_zone("a", 10, 30).build());
  EXPECT_EQ(zones.at("a").count, 2);
  EXPECT_EQ(zones.at("a").unfinished, 1);
  EXPECT_EQ(zones.at("a").max_ns, 20);
}

TEST(ZoneSummary, HasExactPercentilesForFewZones) {
  TraceBuilder builder;
  for (int64_t n = 1; n <= 1000; ++n) builder.zone("a", n * 2'000'000, n * 2'000'000 + n * 1001);
  const ZoneRow zone = summarize_zones(builder.build()).at("a");
  EXPECT_EQ(zone.p50_ns, 500 * 1001);
  EXPECT_EQ(zone.p95_ns, 950 * 1001);
}

TEST(ZoneSummary, TakesTheDeepestNesting) {
  MemoryTrace trace = TraceBuilder{}.zone("a", 0, 1).build();
  ZoneColumns& zones = trace.batches.front().zones = {};
  for (uint32_t edge = 0; edge < 2 * kMaxOpenZones; ++edge) {
    zones.push(edge, edge < kMaxOpenZones ? ZoneEdge::begin(SiteId{}) : ZoneEdge::end());
  }
  const ZoneRow zone = summarize_zones(std::move(trace)).at("a");
  EXPECT_EQ(zone.count, kMaxOpenZones);
  EXPECT_EQ(zone.total_ns, 2 * kMaxOpenZones - 1);
}

TEST(ZoneSummary, GroupsOnlyNamesThatDifferInNumbers) {
  TraceBuilder builder;
  builder.zone("step 9", 0, 50).zone("step 10", 10, 20).zone("conv2d", 60, 70);
  builder.zone("free 0x7f", 80, 81).zone("free 0xAB00", 82, 83);
  const auto zones = summarize_zones(builder.build(), {}, {.group_numbers = true});
  EXPECT_THAT(zones, ElementsAre(Key("conv2d"), Key("free #"), Key("step #")));
  EXPECT_EQ(zones.at("step #").count, 2);
  EXPECT_EQ(zones.at("step #").total_ns, 50);
}

TEST(ZoneSummary, DividesByProcessAndByThread) {
  TraceBuilder builder;
  builder.process(1, "a").zone("work", 0, 10).sample("f", 0, 1);
  builder.thread(2, "b").zone("work", 0, 20).sample("f", 0, 2).thread(3, "idle");
  MemoryTrace trace = builder.process(4, "c").zone("work", 0, 40).sample("f", 0, 4).build(7);
  const auto totals = [&](Partition per) {
    std::vector<std::pair<int64_t, int64_t>> result;
    for (const Breakdown& part : summarize(trace, {}, {.per = per}).parts) {
      result.emplace_back(part.functions.at(0).self, part.zones.at(0).total_ns);
    }
    return result;
  };
  using testing::Pair;
  EXPECT_THAT(totals(Partition::kByProcess), ElementsAre(Pair(4, 40), Pair(3, 30)));
  EXPECT_THAT(totals(Partition::kByThread), ElementsAre(Pair(4, 40), Pair(2, 20), Pair(1, 10)));
}

RC_GTEST_PROP(Distribution, IsWithinItsStatedError, (const std::vector<uint64_t>& seeds)) {
  RC_PRE(!seeds.empty());
  Distribution distribution;
  std::vector<uint64_t> values;
  for (size_t n = 0; n < 2000; ++n) {
    values.push_back(seeds[n * seeds.size() / 2000] >> (1 + n % 3));
    distribution.add(values.back());
  }
  std::ranges::sort(values);
  const Distribution::Percentiles found = distribution.percentiles();
  RC_ASSERT(found.count == values.size());
  RC_ASSERT(found.max == static_cast<int64_t>(values.back()));
  for (const auto& [estimate, rank] : {std::pair(found.p50, 1000), std::pair(found.p95, 1900)}) {
    const auto truth = static_cast<int64_t>(values[rank - 1]);
    RC_ASSERT(std::abs(estimate - truth) <= truth / 128);
  }
}

TEST(Marks, AreAddedUpAcrossThreads) {
  TraceBuilder builder;
  builder.counter("queue", 30, 2)
      .counter("queue", 10, -4)
      .frame_mark(0)
      .frame_mark(40)
      .instant("tick", 1);
  MemoryTrace trace =
      builder.thread(2, "b").counter("queue", 20, 8).frame_mark(10).instant("tick", 2).build();
  const Marks marks = summarize(trace, {}, {}).marks;
  const CounterRow& queue = marks.counters.at(0);
  EXPECT_EQ(std::tuple(queue.count, queue.min, queue.mean(), queue.max, queue.last),
            std::tuple(3, -4, 2, 8, 2));
  EXPECT_EQ(marks.frame_series.at(0).mean_interval_ns(), 20);
  EXPECT_EQ(marks.instants.at(0).count, 2);
}

}  // namespace
}  // namespace sonde
