#include <dlfcn.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "symbols/support.h"

namespace sonde::symbols {
namespace {

using testing::ElementsAre;

// The folder holds the stripped `bin/lib.so`, and `full.so` and `lib.debug` where nothing looks.
class DebugFiles : public testing::Test {
 protected:
  DebugFiles() { split(subject("dwarf5")); }
  void TearDown() override {
    unsetenv("DEBUGINFOD_URLS");
    unsetenv("DEBUGINFOD_CACHE_PATH");
  }

  void split(const std::string& library) {
    folder.run("mkdir -p bin symbols && cp '" + library + "' full.so && " +
               "objcopy --only-keep-debug full.so lib.debug && strip full.so -o bin/lib.so");
    id = build_id_of(library);
    address = spots_of(library).at("nested").address;
  }

  void add_link() const { folder.run("objcopy --add-gnu-debuglink=lib.debug bin/lib.so"); }

  Lookup find(bool debuginfod = false) const {
    return look_up(folder / "bin/lib.so", {address}, id,
                   {.symbol_dirs = {folder / "symbols"}, .debuginfod = debuginfod});
  }

  void expect_found(bool debuginfod = false) const {
    const Lookup found = find(debuginfod);
    EXPECT_EQ(found.source, SymbolSource::kDebugInfo);
    EXPECT_THAT(found.names(), ElementsAre("geo::leaf", "geo::middle", "geo::outer"));
  }

  // A debuginfod server that is a folder.
  void serve() const {
    const std::string place = "server/buildid/" + id;
    folder.run("mkdir -p " + place + " && cp lib.debug " + place + "/debuginfo");
    setenv("DEBUGINFOD_URLS", ("file://" + (folder / "server")).c_str(), 1);
    setenv("DEBUGINFOD_CACHE_PATH", (folder / "cache").c_str(), 1);
  }

  Folder folder;
  std::string id;
  uint64_t address = 0;
};

TEST_F(DebugFiles, FollowsADebugLink) {
  add_link();
  EXPECT_EQ(find().source, SymbolSource::kStripped);
  folder.run("mv lib.debug bin/");
  expect_found();
  folder.run("mkdir bin/.debug && mv bin/lib.debug bin/.debug/");
  expect_found();
}

TEST_F(DebugFiles, ChecksALinksCrcWhereThereIsNoBuildId) {
  split(compile_subject(folder, "no_id.so", "-g -Wl,--build-id=none"));
  ASSERT_EQ(id, "");
  add_link();
  folder.run("cp lib.debug symbols/");
  expect_found();
  folder.run("echo >> symbols/lib.debug");
  EXPECT_EQ(find().source, SymbolSource::kStripped);
}

TEST_F(DebugFiles, FindsAFileAnywhereInASymbolFolder) {
  const std::string by_id = ".build-id/" + id.substr(0, 2) + "/" + id.substr(2) + ".debug";
  for (const std::string& place : {by_id, std::string("flat"), std::string("a/b c/renamed")}) {
    for (const char* file : {"lib.debug", "full.so"}) {
      SCOPED_TRACE(place + " from " + file);
      folder.run("rm -r symbols && install -D " + std::string(file) + " 'symbols/" + place + "'");
      expect_found();
    }
  }
}

TEST_F(DebugFiles, PrefersDebugInfoToASymbolTable) {
  folder.run("strip --strip-debug full.so -o symbols/a.so");
  EXPECT_EQ(find().source, SymbolSource::kSymbols);
  folder.run("cp lib.debug symbols/z.debug");
  expect_found();
}

TEST_F(DebugFiles, NeedsNoBinary) {
  folder.run("rm bin/lib.so && mv lib.debug symbols/");
  expect_found();
}

TEST_F(DebugFiles, NeverUsesAnotherBuild) {
  add_link();
  folder.run("cp '" + subject("dwarf4") + "' bin/lib.debug && cp bin/lib.debug symbols/lib.so");
  EXPECT_EQ(find().source, SymbolSource::kStripped);
  folder.run("cp bin/lib.debug bin/lib.so");
  EXPECT_EQ(find().source, SymbolSource::kMissing);
  EXPECT_TRUE(find().frames[0][0].unnamed);
}

TEST_F(DebugFiles, WaitsForNoFifoAndFollowsNoLoop) {
  add_link();
  folder.run("mkfifo bin/lib.debug symbols/lib.so && ln -s . symbols/loop");
  EXPECT_EQ(find().source, SymbolSource::kStripped);
  folder.run("rm bin/lib.so && mkfifo bin/lib.so");
  EXPECT_EQ(find().source, SymbolSource::kMissing);
}

TEST_F(DebugFiles, AsksDebuginfodOnlyOnRequest) {
  serve();
  EXPECT_EQ(find().source, SymbolSource::kStripped);
  EXPECT_FALSE(std::filesystem::exists(folder / "cache"));
  if (dlopen("libdebuginfod.so.1", RTLD_NOW) == nullptr) GTEST_SKIP() << "no libdebuginfod";
  expect_found(true);
}

TEST_F(DebugFiles, RefusesDebuginfodWithoutAServer) {
  unsetenv("DEBUGINFOD_URLS");
  EXPECT_THROW(find(true), Error);
}

TEST_F(DebugFiles, ImprovingAddsNamesAndNeverLosesThem) {
  const auto spots = spots_of(folder / "full.so");
  Catalog catalog;
  const ModuleId module = catalog.intern_module(ModuleKind::kElf, folder / "bin/lib.so", id);
  const LocationId hidden = catalog.intern_location(module, spots.at("hidden").address);
  const LocationId nested = catalog.intern_location(module, address);
  Symbolizer(catalog, {}).finish();
  const auto improve = [&] { return improve_symbols(catalog, {{folder / "symbols"}}).at(0); };

  ModuleChange change = improve();
  EXPECT_FALSE(change.changed);
  EXPECT_EQ(change.locations, 2);
  EXPECT_EQ(change.unnamed, 1);

  folder.run("mv lib.debug symbols/");
  change = improve();
  EXPECT_EQ(change.before, SymbolSource::kStripped);
  EXPECT_EQ(change.after, SymbolSource::kDebugInfo);
  EXPECT_EQ(change.improved, 2);
  EXPECT_EQ(change.unnamed, 0);

  for (const char* loss : {"rm symbols/lib.debug", "rm bin/lib.so"}) {
    folder.run(loss);
    EXPECT_FALSE(improve().changed);
    EXPECT_EQ(catalog.modules[module].symbols, SymbolSource::kDebugInfo);
    EXPECT_EQ(outer_name(catalog, hidden), "hidden");
    EXPECT_EQ(catalog.locations[nested].frames.size(), 3);
  }
}

TEST_F(DebugFiles, ImprovingGroupsAddressesOnceTheStrippedFileIsBack) {
  const auto spots = spots_of(folder / "full.so");
  Catalog catalog;
  const ModuleId module = catalog.intern_module(ModuleKind::kElf, folder / "gone.so", id);
  const LocationId first = catalog.intern_location(module, spots.at("hidden").address);
  const LocationId second = catalog.intern_location(module, spots.at("hidden again").address);
  Symbolizer(catalog, {}).finish();
  EXPECT_NE(outer_name(catalog, first), outer_name(catalog, second));
  EXPECT_TRUE(improve_symbols(catalog, {{folder / "bin"}}).at(0).changed);
  EXPECT_EQ(outer_name(catalog, first), outer_name(catalog, second));
}

}  // namespace
}  // namespace sonde::symbols
