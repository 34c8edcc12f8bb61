#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "analysis/rows.h"
#include "support/error_text.h"

namespace sonde {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;

TEST(Functions, CountARecursiveOneOnce) {
  const auto rows = summarize_functions(TraceBuilder{}
                                            .sample("main;walk;visit;walk", 0, 30)
                                            .sample("main;walk;visit", 1, 10)
                                            .build());
  EXPECT_EQ(rows.at("walk").total, 40);
  EXPECT_EQ(rows.at("walk").self, 30);
  EXPECT_EQ(rows.at("visit").total, 40);
}

TEST(Functions, GiveInlinedOnesTheirSelfTimeAndTheHolderItsBody) {
  const auto rows = summarize_functions(TraceBuilder{}
                                            .sample("main;alpha|spin", 0, 60)
                                            .sample("main;alpha", 1, 5)
                                            .sample("main;spin", 2, 1)
                                            .build());
  EXPECT_EQ(rows.at("spin").self, 61);
  EXPECT_EQ(rows.at("spin").body, 1);
  EXPECT_EQ(rows.at("alpha").self, 5);
  EXPECT_EQ(rows.at("alpha").body, 65);
  EXPECT_EQ(rows.at("alpha").body_inlined.at(0).self, 60);
}

TEST(Functions, AreWeighedByPeriodAndNotByTheGap) {
  const auto rows = summarize_functions(
      TraceBuilder{}.sample("a", 0, 1000).sample("b", 9'000'000'000, 1000).build());
  EXPECT_EQ(rows.at("a").self, rows.at("b").self);
}

TEST(Functions, TakeAVeryDeepStack) {
  TraceBuilder builder;
  const LocationId walk = builder.catalog().stacks[builder.stack("walk")].location;
  StackId stack = builder.stack("main");
  for (int depth = 0; depth < 100'000; ++depth) {
    builder.sample(stack = builder.catalog().intern_stack(stack, walk), depth, 1);
  }
  EXPECT_EQ(summarize_functions(builder.build()).at("walk").total, 100'000);
}

TEST(Functions, HaveANameWithoutSymbolsOrFrames) {
  TraceBuilder builder;
  Catalog& catalog = builder.catalog();
  const LocationId bare =
      catalog.intern_location(catalog.intern_module(ModuleKind::kElf, "/lib/libx.so"), 0x1a20);
  builder.sample(catalog.intern_stack(StackId::kEmpty, bare), 0, 7)
      .sample("", 1, 1, sample_flag::kCut);
  MemoryTrace trace = builder.build();
  EXPECT_EQ(find_name_gaps(survey(trace, {}).profile, trace.catalog()).unresolved, 7);
  EXPECT_THAT(summarize_functions(std::move(trace)),
              ElementsAre(Key("[no stack]"), Key("libx.so+0x1a20")));
}

TEST(Functions, HaveRawNamesOnRequest) {
  TraceBuilder builder;
  builder.sample("main;f", 0, 1).catalog().locations.edit(LocationId{1}).frames[0].raw_name =
      builder.catalog().intern("_Z1fi");
  EXPECT_THAT(summarize_functions(builder.build(), {.raw_names = true}),
              ElementsAre(Key("_Z1fi"), Key("main")));
}

TEST(Profile, WeighsRemaindersWithoutCountingThem) {
  using namespace sample_flag;
  TraceBuilder builder;
  builder.sample("a", 0, 10).sample("a", 1, 10, kCut).sample("a", 2, 10, kGuessed);
  MemoryTrace trace = builder.sample("[kernel]", 3, 70, kRemainder | kCut).build();
  const Overview overview = survey(trace, {});
  const Profile& profile = overview.profile;
  EXPECT_EQ(
      std::tuple(profile.weight, profile.samples, profile.cut_samples, profile.guessed_samples),
      std::tuple(100, 3, 1, 1));
  EXPECT_EQ(overview.events,
            (EventCounts{.samples = 3, .cut_samples = 1, .guessed_samples = 1, .cpu_ns = 100}));
}

TEST(Profile, IsOfOneMetric) {
  TraceBuilder builder;
  builder.metric("objects", Unit::kCount)
      .sample("a", 0, 2)
      .metric("space", Unit::kBytes)
      .sample("a", 0, 64);
  MemoryTrace trace = builder.build();
  EXPECT_EQ(survey(trace, {}).profile.weight, 2);
  EXPECT_EQ(survey(trace, {.metric = "Space"}).profile.weight, 64);
  EXPECT_THAT(error_text([&] { survey(trace, {.metric = "spice"}); }), HasSubstr("mean 'space'"));
}

TEST(Profile, RefusesWeightsThatOverflow) {
  MemoryTrace trace = TraceBuilder{}.sample("a", 0, INT64_MAX).sample("b", 1, 1).build();
  EXPECT_THAT(error_text([&] { survey(trace, {}); }), HasSubstr("add up to more"));
}

TEST(Modules, CountOneThatIsEnteredTwiceOnce) {
  MemoryTrace trace = TraceBuilder{}
                          .sample("main;libc`qsort;compare", 0, 3)
                          .sample("main;libc`qsort", 1, 1)
                          .build();
  const auto modules = summarize(trace, {}, {}).whole.modules;
  ASSERT_EQ(modules.size(), 2);
  EXPECT_EQ(std::tuple(modules[0].name, modules[0].self, modules[0].total),
            std::tuple("app", 3, 4));
  EXPECT_EQ(std::tuple(modules[1].name, modules[1].self, modules[1].total),
            std::tuple("libc", 1, 4));
}

TEST(Lines, HaveSelfAndTotalWeight) {
  TraceBuilder builder;
  builder.sample("ns::Tree<int>::walk@5;ns::Tree<int>::walk@5;ns::Tree<int>::walk@7", 0, 30);
  MemoryTrace trace =
      builder.sample("ns::Tree<int>::walk@5|size@90", 1, 10).sample("a::run;b::run", 2, 1).build();
  for (const char* name : {"ns::Tree<int>::walk", "Tree::walk", "walk", "WALK"}) {
    const Summary summary = summarize(trace, {}, {.lines_of = name});
    std::vector<std::tuple<uint32_t, int64_t, int64_t>> lines;
    for (const FunctionRow& row : summary.lines) {
      lines.emplace_back((*summary.line_table)[row.function].line, row.self, row.total);
    }
    EXPECT_THAT(lines, ElementsAre(std::tuple(5, 0, 40), std::tuple(7, 30, 30))) << name;
  }
  EXPECT_THAT(error_text([&] { summarize(trace, {}, {.lines_of = "run"}); }),
              HasSubstr("'a::run', 'b::run'"));
  EXPECT_THAT(error_text([&] { summarize(trace, {}, {.lines_of = "sise"}); }),
              HasSubstr("mean 'size'"));
}

// "a;b" with its self and total weight, for each node.
using Paths = std::vector<std::tuple<std::string, int64_t, int64_t>>;

Paths paths_of(const CallTree& tree, const FunctionTable& functions) {
  Paths paths;
  for (const CallNode& node : tree) {
    const std::string above = node.depth == 0 ? "" : std::get<0>(paths.at(node.parent)) + ";";
    paths.emplace_back(above + std::string(functions[node.function].name), node.self, node.total);
  }
  return paths;
}

Paths call_paths(MemoryTrace trace, const TreeLimits& limits, bool inverted) {
  FunctionTable functions(trace.catalog(), {});
  const CallTree tree = build_call_tree(survey(trace, {}).profile, functions);
  return paths_of((inverted ? invert(tree, functions, limits) : prune(tree, limits)).nodes,
                  functions);
}

MemoryTrace forked_trace() {
  TraceBuilder builder;
  builder.sample("main;b@1", 0, 10).sample("main;b@2", 1, 20).sample("main;a;b", 2, 50);
  return builder.sample("b", 3, 5, sample_flag::kCut).build();
}

TEST(CallTree, MergesCallSitesAndHangsCutStacksApart) {
  EXPECT_EQ(call_paths(forked_trace(), {}, false), (Paths{{"main", 0, 80},
                                                          {"main;a", 0, 50},
                                                          {"main;a;b", 50, 50},
                                                          {"main;b", 30, 30},
                                                          {"[cut]", 0, 5},
                                                          {"[cut];b", 5, 5}}));
}

TEST(CallTree, ObeysEachLimit) {
  const Paths spine{{"main", 0, 80}, {"main;a", 0, 50}, {"main;a;b", 50, 50}};
  EXPECT_EQ(call_paths(forked_trace(), {.children = 1}, false), spine);
  EXPECT_EQ(call_paths(forked_trace(), {.min_total = 50}, false), spine);
  EXPECT_EQ(call_paths(forked_trace(), {.nodes = 3}, false), spine);
  EXPECT_EQ(call_paths(forked_trace(), {.levels = 1}, false),
            (Paths{{"main", 0, 80}, {"[cut]", 0, 5}}));
  EXPECT_EQ(call_paths(forked_trace(), {.nodes = 2}, true), (Paths{{"b", 0, 85}, {"b;a", 0, 50}}));
}

RC_GTEST_PROP(CallTree, InvertedIsTheTreeOfTheReversedStacks, ()) {
  const auto names =
      rc::gen::nonEmpty(rc::gen::container<std::string>(rc::gen::elementOf(std::string("abc"))));
  TraceBuilder forward;
  TraceBuilder backward;
  for (const std::string& letters :
       *rc::gen::resize(12, rc::gen::container<std::vector<std::string>>(names))) {
    std::string frames;
    for (const char letter : letters) frames += {letter, ';'};
    const int64_t weight = *rc::gen::inRange(1, 9);
    forward.sample(frames, 0, weight);
    backward.sample(std::string(frames.rbegin(), frames.rend()), 0, weight);
  }
  const TreeLimits limits{.levels = *rc::gen::inRange(0U, 6U),
                          .children = *rc::gen::inRange(0U, 3U),
                          .min_total = *rc::gen::inRange(0, 6)};
  RC_ASSERT(call_paths(forward.build(), limits, true) ==
            call_paths(backward.build(), limits, false));
}

}  // namespace
}  // namespace sonde
