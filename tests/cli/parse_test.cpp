#include "cli/parse.h"

#include <gmock/gmock.h>

#include "support/error_text.h"

namespace sonde {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Words = std::vector<std::string>;

Arguments parse(const Words& words, bool is_command_line = false) {
  const Command command{
      .name = "try",
      .positionals = {{.name = "THING", .is_command_line = is_command_line}},
      .options = {{.name = "json"},
                  {.name = "output", .letter = 'o', .kind = OptionKind::kValue},
                  {.name = "dir", .kind = OptionKind::kRepeatable},
                  {.name = "cpu", .kind = OptionKind::kOptionalValue, .negatable = true},
                  {.name = "by", .kind = OptionKind::kValue, .choices = {"self", "total"}}}};
  return parse_arguments(command, words);
}

std::string usage_error(const Words& words, bool is_command_line = false) {
  return error_text([&] { parse(words, is_command_line); });
}

TEST(Parse, TakesOptionsOnBothSidesOfAPositional) {
  const Arguments arguments = parse({"-o", "a", "-", "--json", "--dir=x", "--dir", "y", "-ob"});
  EXPECT_THAT(arguments.positionals, ElementsAre("-"));
  EXPECT_TRUE(arguments.has("json"));
  EXPECT_EQ(arguments.value("output"), "b");
  EXPECT_THAT(arguments.values("dir"), ElementsAre("x", "y"));
}

TEST(Parse, KeepsOddValuesAsTheyAre) {
  for (const char* value : {"-3s", "[kernel]", "[a,b]", "", "{}", "a=b", "true", "++", "a b"}) {
    EXPECT_THAT(parse({"--dir", value}).values("dir"), ElementsAre(value));
  }
}

TEST(Parse, GivesAnOptionalValueOnlyWhatFollowsAnEqualsSign) {
  const Arguments bare = parse({"--cpu", "500"}, true);
  EXPECT_TRUE(bare.has("cpu"));
  EXPECT_EQ(bare.value("cpu"), std::nullopt);
  EXPECT_THAT(bare.positionals, ElementsAre("500"));
  EXPECT_EQ(parse({"--cpu=500"}).whole_number("cpu"), 500);
  EXPECT_EQ(parse({"--cpu=1"}).whole_number("cpu"), 1);
}

TEST(Parse, LetsTheLaterOfAnOptionAndItsNegationWin) {
  EXPECT_FALSE(parse({"--cpu=5", "--no-cpu"}).enabled("cpu", true));
  EXPECT_TRUE(parse({"--no-cpu", "--cpu"}).enabled("cpu", false));
  EXPECT_TRUE(parse({}).enabled("cpu", true));
}

TEST(Parse, TakesAChoiceInAnyCase) { EXPECT_EQ(parse({"--by", "ToTal"}).value("by"), "total"); }

TEST(Parse, LeavesAProgramsArgumentsUntouched) {
  for (const char* program : {"app", "", "++", "-"}) {
    const Words command{program, "--json", "--", "-h", "", "-o", "--output=", "[a,b]", "--"};
    for (Words words : {Words{"-o", "f"}, Words{"-o", "f", "--"}}) {
      words.insert(words.end(), command.begin(), command.end());
      const Arguments arguments = parse(words, true);
      EXPECT_EQ(arguments.positionals, command);
      EXPECT_EQ(arguments.settings.size(), 1);
    }
  }
  EXPECT_THAT(parse({"--", "--json", "--"}, true).positionals, ElementsAre("--json", "--"));
}

TEST(Parse, NamesTheCauseOfBadUsage) {
  EXPECT_THAT(usage_error({"--jsno", "app"}, true), HasSubstr("did you mean --json?"));
  EXPECT_THAT(usage_error({"-x"}), HasSubstr("has no option -x"));
  EXPECT_THAT(usage_error({"--by=size"}), HasSubstr("choose from self, total"));
  EXPECT_THAT(usage_error({"--json=no"}), HasSubstr("takes no value"));
  EXPECT_THAT(usage_error({"--output"}), HasSubstr("--output"));
  EXPECT_THAT(usage_error({"--output=", "app"}, true), HasSubstr("nothing after"));
  EXPECT_THAT(usage_error({"a", "b"}), HasSubstr("does not expect 'b'"));
}

TEST(Parse, RefusesWhatIsNotANumber) {
  for (const char* value : {"-1", "1.5", "ten", "", "99999999999999999999"}) {
    EXPECT_THROW(parse({"-o", value}).whole_number("output"), Error) << value;
  }
  EXPECT_EQ(parse({"-o", "0.5%"}).percentage("output"), 0.5);
  EXPECT_THROW(parse({"-o", "nan"}).percentage("output"), Error);
}

}  // namespace
}  // namespace sonde
