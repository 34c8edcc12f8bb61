#include "base/similar.h"

#include <gmock/gmock.h>

namespace sonde {
namespace {

TEST(SimilarNames, PutsThoseThatContainTheTextBeforeMisspellings) {
  const std::vector<std::string_view> names{"render", "solve all", "slove", "Solver", "Solver"};
  EXPECT_THAT(similar_names("solve", names, 5),
              testing::ElementsAre("Solver", "solve all", "slove"));
  EXPECT_THAT(similar_names("solve", names, 1), testing::ElementsAre("Solver"));
  EXPECT_THAT(similar_names("x", names, 5), testing::IsEmpty());
}

}  // namespace
}  // namespace sonde
