#include "model/catalog.h"

#include <gtest/gtest.h>

#include "model/trace.h"

namespace sonde {
namespace {

TEST(Catalog, GivesEqualThingsOneId) {
  Catalog catalog;
  EXPECT_EQ(catalog.intern("a"), catalog.intern(std::string("a")));
  EXPECT_EQ(catalog.intern(""), StringId::kEmpty);
  const StackId root = catalog.intern_stack(StackId::kEmpty, "main");
  EXPECT_NE(root, StackId::kEmpty);
  EXPECT_EQ(catalog.intern_stack(root, "work"), catalog.intern_stack(root, "work"));
  EXPECT_NE(catalog.intern_stack(root, "main"), root);
}

TEST(Catalog, KeepsALocationWhenItGainsNames) {
  Catalog catalog;
  const ModuleId module = catalog.intern_module(ModuleKind::kElf, "/lib/libx.so", "ab");
  const LocationId added = catalog.locations.add({.module = module, .address = 0x10});
  catalog.locations.edit(added).frames = {Frame{.name = catalog.intern("f")}};
  EXPECT_EQ(catalog.intern_location(module, 0x10), added);
  EXPECT_EQ(catalog.module_name(module), "libx.so");
}

TEST(TraceInfo, AddsUpLossesOfOneKind) {
  TraceInfo info;
  info.add_loss("samples", 2, "full");
  info.add_loss("samples", 3, "full");
  info.add_loss("zones", 0, "full");
  EXPECT_EQ(info.losses, (std::vector<Loss>{{"samples", 5, "full"}}));
}

}  // namespace
}  // namespace sonde
