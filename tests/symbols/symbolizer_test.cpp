#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>

#include "symbols/support.h"

namespace sonde::symbols {
namespace {

void poll_until_named(Symbolizer& symbolizer, const Catalog& catalog, LocationId location) {
  while (catalog.locations[location].frames.empty()) {
    symbolizer.poll();
    usleep(100);
  }
}

ptrdiff_t open_descriptor_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

TEST(Symbolizer, AppliesNamesAsLoggedEditsWhilePolled) {
  Catalog catalog;
  Symbolizer symbolizer(catalog, {});
  const ModuleId module = catalog.intern_module(ModuleKind::kElf, subject("dwarf5"));
  const LocationId location =
      catalog.intern_location(module, spots_of(subject("dwarf5")).at("own").address);
  poll_until_named(symbolizer, catalog, location);
  symbolizer.finish();
  EXPECT_EQ(outer_name(catalog, location), "geo::outer");
  EXPECT_THAT(catalog.locations.edits(), testing::ElementsAre(location));
  EXPECT_THAT(catalog.modules.edits(), testing::ElementsAre(module));
}

TEST(Symbolizer, LeavesNamedLocationsAloneAndNamesThoseInNoModule) {
  Catalog catalog;
  const LocationId kernel =
      catalog.stacks[catalog.intern_stack(StackId::kEmpty, kKernelFrame)].location;
  const LocationId stray = catalog.intern_location(ModuleId::kNone, 0xabc);
  Symbolizer(catalog, {}).finish();
  EXPECT_EQ(outer_name(catalog, kernel), kKernelFrame);
  EXPECT_EQ(outer_name(catalog, stray), "0xabc");
}

TEST(Symbolizer, NamesAProgramThatWasDeletedAfterItAppeared) {
  const Folder folder;
  std::filesystem::copy_file(subject("dwarf5"), folder / "lib.so");
  Catalog catalog;
  Symbolizer symbolizer(catalog, {});
  const ModuleId module = catalog.intern_module(ModuleKind::kElf, folder / "lib.so");
  symbolizer.poll();
  std::filesystem::remove(folder / "lib.so");
  const LocationId location =
      catalog.intern_location(module, spots_of(subject("dwarf5")).at("own").address);
  symbolizer.finish();
  EXPECT_EQ(outer_name(catalog, location), "geo::outer");
}

TEST(Symbolizer, SurvivesAFileThatIsEmptiedWhileInUse) {
  const auto spots = spots_of(subject("dwarf5"));
  for (const bool is_mapped : {false, true}) {
    const Folder folder;
    std::filesystem::copy_file(subject("dwarf5"), folder / "lib.so");
    if (is_mapped) std::filesystem::resize_file(folder / "lib.so", 64 << 20);
    Catalog catalog;
    Symbolizer symbolizer(catalog, {});
    const ModuleId module = catalog.intern_module(ModuleKind::kElf, folder / "lib.so");
    poll_until_named(symbolizer, catalog, catalog.intern_location(module, spots.at("own").address));
    std::filesystem::resize_file(folder / "lib.so", 0);
    const LocationId later = catalog.intern_location(module, spots.at("hidden").address);
    symbolizer.finish();
    EXPECT_THAT(outer_name(catalog, later),
                testing::StartsWith(is_mapped ? "lib.so+0x" : "hidden"));
  }
}

TEST(Symbolizer, HoldsFewDescriptorsForManyModules) {
  const Folder folder;
  const auto spots = spots_of(subject("dwarf5"));
  const ptrdiff_t before = open_descriptor_count();
  Catalog catalog;
  Symbolizer symbolizer(catalog, {});
  std::vector<ModuleId> modules;
  for (int number = 0; number < 400; ++number) {
    const std::string path = folder / std::to_string(number);
    std::filesystem::create_symlink(subject("dwarf5"), path);
    modules.push_back(catalog.intern_module(ModuleKind::kElf, path));
    catalog.intern_location(modules.back(), spots.at("own").address);
    symbolizer.poll();
  }
  symbolizer.finish();
  EXPECT_LE(open_descriptor_count() - before, 128);

  // By now most have been dropped from memory.
  for (const ModuleId module : modules) catalog.intern_location(module, spots.at("nested").address);
  symbolizer.finish();
  for (uint32_t index = 0; index < catalog.locations.size(); ++index) {
    ASSERT_EQ(outer_name(catalog, static_cast<LocationId>(index)), "geo::outer");
  }
}

}  // namespace
}  // namespace sonde::symbols
