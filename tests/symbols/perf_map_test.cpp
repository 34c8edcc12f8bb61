#include "symbols/perf_map.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <unistd.h>

#include <sstream>

#include "symbols/support.h"

namespace sonde::symbols {
namespace {

TEST(PerfMap, ReadsTheFormsThatJitsWrite) {
  PerfMap map;
  map.append(
      "\xef\xbb\xbf"
      "1a0 10 JS:*spin /my app/a.js:1:14\n"
      "\n"
      "not an entry\n"
      "0x00000000000002B0 0X0000000000000010 long Hot.spin(int, int)\r\n"
      "  300\t10\tindented  \n"
      "400 10\n"
      "ffffffffffffffff 10 wraps\n"
      "500 10 unfinis");
  EXPECT_EQ(map.find(0x1af), "JS:*spin /my app/a.js:1:14");
  EXPECT_EQ(map.find(0x1b0), "");
  EXPECT_EQ(map.find(0x2b0), "long Hot.spin(int, int)");
  EXPECT_EQ(map.find(0x300), "indented");
  EXPECT_EQ(map.find(0x400), "");
  EXPECT_EQ(map.find(1), "");
  EXPECT_EQ(map.find(0x500), "");
  map.append("hed\n");
  EXPECT_EQ(map.find(0x500), "unfinished");
}

TEST(PerfMap, PassesOverALineThatIsTooLong) {
  PerfMap map;
  map.append("10 10 " + std::string(PerfMap::kMaxLineBytes, 'x'));
  map.append("more\n20 10 next\n");
  EXPECT_EQ(map.find(0x10), "");
  EXPECT_EQ(map.find(0x20), "next");
}

TEST(PerfMap, GivesTheLastEntryThatCoversAnAddressHoweverTheBytesArrive) {
  EXPECT_TRUE(rc::check([] {
    const auto below = [](size_t end) {
      return *rc::gen::resize(100, rc::gen::inRange<size_t>(0, end));
    };
    std::vector<std::string> expected(200);
    std::ostringstream text;
    for (size_t entry = below(60); entry > 0; --entry) {
      const size_t start = below(150);
      const size_t size = below(40);
      const std::string name = "function " + std::to_string(entry);
      std::fill_n(expected.begin() + static_cast<ptrdiff_t>(start), size, name);
      text << (below(2) == 0 ? "0x" : "") << std::hex << start << ' ' << size << ' ' << name
           << (below(2) == 0 ? "\r\n" : "\n");
    }
    PerfMap map;
    const std::string bytes = text.str();
    const size_t step = 1 + below(30);
    for (size_t at = 0; at < bytes.size(); at += step) map.append(bytes.substr(at, step));
    for (size_t address = 0; address < expected.size(); ++address) {
      RC_ASSERT(std::string(map.find(address)) == expected[address]);
    }
  }));
}

TEST(PerfMap, ReadsOnAfterAnyBytes) {
  EXPECT_TRUE(rc::check([](const std::string& garbage) {
    PerfMap map;
    map.append(garbage + "\n10 10 sound\n");
    RC_ASSERT(std::string(map.find(0x10)) == "sound");
  }));
}

class JitModule : public testing::Test {
 protected:
  LocationId at(uint64_t address) { return catalog.intern_location(module, address); }

  std::string name_when_polled(LocationId location) {
    while (catalog.locations[location].frames.empty()) {
      symbolizer.poll();
      usleep(100);
    }
    return outer_name(catalog, location);
  }

  Folder folder;
  Catalog catalog;
  ModuleId module = catalog.intern_module(ModuleKind::kJit, folder / "perf-1.map");
  Symbolizer symbolizer{catalog, {}};
};

TEST_F(JitModule, FollowsAMapThatAppearsLateAndGrows) {
  EXPECT_EQ(name_when_polled(at(0x10)), "[jit]");
  EXPECT_EQ(catalog.modules[module].symbols, SymbolSource::kMissing);
  folder.write("perf-1.map", "10 10 first\n20 10 sec");
  EXPECT_EQ(name_when_polled(at(0x11)), "first");
  EXPECT_EQ(name_when_polled(at(0x20)), "[jit]");
  folder.run("printf 'ond\\n30 10 no line end' >> perf-1.map");
  EXPECT_EQ(name_when_polled(at(0x21)), "second");
  const LocationId last = at(0x30);
  const LocationId unknown = at(0x40);

  symbolizer.finish();
  EXPECT_EQ(outer_name(catalog, at(0x10)), "first");
  EXPECT_EQ(outer_name(catalog, at(0x20)), "second");
  EXPECT_EQ(outer_name(catalog, last), "no line end");
  EXPECT_EQ(outer_name(catalog, unknown), "[jit]");
  EXPECT_TRUE(catalog.locations[unknown].frames[0].unnamed);
  EXPECT_EQ(catalog.modules[module].symbols, SymbolSource::kSymbols);
}

TEST_F(JitModule, StartsAgainWhenTheMapIsWrittenAnew) {
  folder.write("perf-1.map", "10 10 from an earlier process\n");
  EXPECT_EQ(name_when_polled(at(0x20)), "[jit]");
  folder.write("perf-1.map", "20 10 new\n");
  EXPECT_EQ(name_when_polled(at(0x21)), "new");
}

TEST_F(JitModule, FollowsNoLink) {
  folder.run("echo 10 10 private > other && ln -s other perf-1.map");
  EXPECT_EQ(name_when_polled(at(0x10)), "[jit]");
}

TEST_F(JitModule, TakesACopyOfTheMapFromASymbolFolder) {
  EXPECT_EQ(name_when_polled(at(0x10)), "[jit]");
  folder.run("mkdir saved && echo 10 10 copied > saved/perf-1.map");
  EXPECT_EQ(improve_symbols(catalog, {{folder / "saved"}}).at(0).improved, 1);
  EXPECT_EQ(outer_name(catalog, at(0x10)), "copied");
}

TEST_F(JitModule, TrustsOnlyTheUsersOwnMapAndRoots) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can make a file of another user";
  constexpr uid_t kUser = 60001;
  folder.run("chmod 755 . && echo 10 10 named > perf-1.map && chmod 644 perf-1.map");
  const auto name_if_owned_by = [&](uid_t owner) {
    Catalog own;
    const LocationId location =
        own.intern_location(own.intern_module(ModuleKind::kJit, folder / "perf-1.map"), 0x10);
    if (chown((folder / "perf-1.map").c_str(), owner, 0) != 0 || seteuid(kUser) != 0) {
      return std::string();
    }
    improve_symbols(own, {});
    EXPECT_EQ(seteuid(0), 0);
    return outer_name(own, location);
  };
  const std::string as_owner = name_if_owned_by(kUser);
  if (as_owner.empty()) GTEST_SKIP() << "this root cannot become another user";
  EXPECT_EQ(as_owner, "named");
  EXPECT_EQ(name_if_owned_by(0), "named");
  EXPECT_EQ(name_if_owned_by(kUser + 1), "[jit]");
}

TEST_F(JitModule, IgnoresAMapFromBeforeTheRecording) {
  folder.run("echo 10 10 stale > perf-1.map && touch -d @1000 perf-1.map");
  EXPECT_EQ(name_when_polled(at(0x10)), "[jit]");
  symbolizer.finish();
  EXPECT_EQ(outer_name(catalog, at(0x10)), "[jit]");
  EXPECT_EQ(improve_symbols(catalog, {}, 1'003'000'000'000).at(0).improved, 0);
  EXPECT_EQ(improve_symbols(catalog, {}, 1'001'000'000'000).at(0).improved, 1);
}

}  // namespace
}  // namespace sonde::symbols
