#include <gmock/gmock.h>

#include "base/text.h"
#include "report/collapsed.h"
#include "report/flamegraph.h"
#include "report/rendered.h"

namespace sonde {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string collapsed(Rendered& report, bool with_module = false, CollapsedOptions options = {}) {
  FunctionTable functions(report.trace.catalog(), {.by_module = with_module});
  return report.text(write_collapsed_text, functions, options);
}

ShownTree tree_of(Rendered& report, const TreeLimits& limits = {}) {
  return show_tree(report.summary.overview.profile, report.summary.functions, limits, false);
}

TEST(Collapsed, PrintsSamplesInTheOrderOfNames) {
  TraceBuilder builder;
  builder.sample("main;z|inner", 0, 3000).sample("main;lib`a", 1, 1000).sample("main;a", 2, 1000);
  builder.sample("a", 3, 1000, sample_flag::kCut).info().sample_period_ns = 1000;
  Rendered report(builder);
  EXPECT_EQ(collapsed(report), "[cut];a 1\nmain;a 2\nmain;z;inner 3\n");
  report.top = 1;
  EXPECT_EQ(collapsed(report, true, {.exact = true}), "app`main;app`z;app`inner 3000\n");
}

TEST(Collapsed, KeepsTheSumOfLightStacks) {
  TraceBuilder builder;
  for (const char* name : {"a", "b", "c", "d", "e"}) builder.sample(name, 0, 400);
  builder.info().sample_period_ns = 1000;
  Rendered report(builder);
  EXPECT_EQ(collapsed(report), "b 1\nd 1\n");
}

TEST(Collapsed, HasNoNameThatBreaksTheFormat) {
  TraceBuilder builder;
  Rendered report(
      builder.sample(builder.catalog().intern_stack(StackId::kEmpty, "#a;b\nc 12"), 0, 1));
  EXPECT_EQ(collapsed(report), "_#a:b\\nc_12 1\n");
}

TEST(CallTreeText, IndentsOnlyAtForks) {
  Rendered report(TraceBuilder{}
                      .sample("main;run;a;x", 0, 50)
                      .sample("main;run;a;y", 1, 25)
                      .sample("main;run;b|c", 2, 25));
  EXPECT_THAT(report.text(write_calltree_text, tree_of(report)), HasSubstr(R"(
 Total    Time   Self  Function       Module
100.0%  100 ns         main           app
100.0%  100 ns         run
 75.0%   75 ns         ├ a
 50.0%   50 ns  50.0%  │ ├ x
 25.0%   25 ns  25.0%  │ └ y
 25.0%   25 ns         └ b
 25.0%   25 ns  25.0%    c (inlined)
)"));
}

TEST(CallTreeReport, StaysNarrowAndFlatForADeepTree) {
  TraceBuilder builder;
  std::string frames;
  for (int depth = 0; depth < 200; ++depth) builder.sample((frames += "walk;") + "leaf", depth, 1);
  Rendered report(builder);
  const std::string text = report.text(write_calltree_text, tree_of(report));
  for (const std::string& line : std::vector<std::string>(absl::StrSplit(text, '\n'))) {
    EXPECT_LE(display_width(line), 80);
    EXPECT_THAT(line, Not(HasSubstr("…")));
  }
  const nlohmann::json nodes = report.json(write_calltree_json, tree_of(report))["nodes"];
  ASSERT_EQ(nodes.size(), 400);
  EXPECT_EQ(nodes[0].at("parent"), nullptr);
  EXPECT_EQ(nodes[2].at("parent"), 1);
}

TEST(Flamegraph, PlacesBoxesByNameAndWeight) {
  Rendered report(
      TraceBuilder{}.sample("main;b", 0, 50).sample("main;a", 1, 25).sample("main", 2, 25));
  const std::string svg = report.text(write_flamegraph_svg, tree_of(report));
  EXPECT_THAT(svg, HasSubstr(R"(data-box="1 0 1"><title>main&#10;100 ns (100.0%), self 25.0%)"));
  EXPECT_THAT(svg, HasSubstr(R"(data-box="2 0 0.25"><title>a)"));
  EXPECT_THAT(svg, HasSubstr(R"(data-box="2 0.25 0.5"><title>b)"));
}

TEST(Flamegraph, KeepsNamesAsText) {
  TraceBuilder builder;
  builder.sample("<b>&\x01\xff]]>", 0, 1).info().command = "<i>";
  Rendered report(builder);
  const std::string svg = report.text(write_flamegraph_svg, tree_of(report));
  EXPECT_THAT(svg, HasSubstr("&lt;b&gt;&amp;\\x01\\xff]]&gt;"));
  EXPECT_THAT(svg, Not(HasSubstr("<i>")));
}

}  // namespace
}  // namespace sonde
