#include <dlfcn.h>
#include <gmock/gmock.h>

#include <sstream>

#include "symbols/support.h"

namespace sonde::symbols {
namespace {

using testing::ElementsAre;

std::string name_at(const std::string& module, uint64_t address) {
  std::ostringstream name;
  name << module << "+0x" << std::hex << address;
  return name.str();
}

// The offset of a function within a library that this process has loaded.
uint64_t offset_in(const char* library, const char* symbol, std::string* path = nullptr) {
  void* handle = dlopen(library, RTLD_NOW | RTLD_NOLOAD);
  void* function = handle == nullptr ? nullptr : dlsym(handle, symbol);
  Dl_info info{};
  if (function == nullptr || dladdr(function, &info) == 0) return 0;
  if (path != nullptr) *path = info.dli_fname;
  return reinterpret_cast<uint64_t>(function) - reinterpret_cast<uint64_t>(info.dli_fbase);
}

TEST(Stripped, GroupsNamelessCodeByFunction) {
  const Folder folder;
  folder.run("strip '" + subject("dwarf5") + "' -o lib.so");
  const auto spots = spots_of(folder / "lib.so");
  const Lookup found = look_up(
      folder / "lib.so",
      {spots.at("hidden").address, spots.at("hidden again").address, spots.at("exported").address});
  const std::string expected = name_at("lib.so", address_of(subject("dwarf5"), ".*hidden.*"));
  EXPECT_EQ(found.source, SymbolSource::kStripped);
  EXPECT_THAT(found.names(0), ElementsAre(expected));
  EXPECT_THAT(found.names(1), ElementsAre(expected));
  EXPECT_TRUE(found.frames[0][0].unnamed);
  EXPECT_THAT(found.names(2), ElementsAre("exported"));
  EXPECT_FALSE(found.frames[2][0].unnamed);
}

TEST(Stripped, NeverBlamesTheExportedSymbolBefore) {
  const Folder folder;
  folder.write("a.s", R"(
    .text
    .globl sized, sizeless
    sized: nop
    .size sized, 1
    nop
    sizeless: nop; nop
  )");
  folder.run(SUBJECT_COMPILER " -shared -nostdlib a.s -o a.so && strip a.so -o lib.so");
  const uint64_t start = address_of(folder / "a.so", "sized");
  const Lookup found = look_up(folder / "lib.so", {start, start + 1, start + 3});
  EXPECT_THAT(found.names(0), ElementsAre("sized"));
  EXPECT_THAT(found.names(1), ElementsAre(name_at("lib.so", start + 1)));
  EXPECT_THAT(found.names(2), ElementsAre(name_at("lib.so", start + 3)));
}

TEST(Stripped, NamesByAddressWithoutAFile) {
  const Folder folder;
  const Lookup found = look_up(folder / "gone", {0x1a2b0}, "abcdef");
  EXPECT_EQ(found.source, SymbolSource::kMissing);
  EXPECT_THAT(found.names(), ElementsAre("gone+0x1a2b0"));
  EXPECT_TRUE(found.frames[0][0].unnamed);
}

TEST(Stripped, NamesPltStubsAsObjdumpDoes) {
  for (const char* flags : {"-fcf-protection=none", "-fcf-protection=full -Wl,-z,ibtplt"}) {
    const Folder folder;
    const std::string library = compile_subject(folder, "lib.so", std::string("-s ") + flags);
    std::istringstream stubs(folder.run("objdump -d lib.so | grep '^0.* <[^-+]*@plt>:'"));
    std::map<std::string, std::string> names;
    for (std::string address, label; stubs >> address >> label;) {
      const uint64_t start = std::stoull(address, nullptr, 16);
      const Lookup found = look_up(library, {start, start + 7});
      const TextFrame& frame = found.frames[0][0];
      EXPECT_EQ("<" + (frame.raw_name.empty() ? frame.name : frame.raw_name) + ">:", label);
      EXPECT_EQ(found.names(1), found.names(0));
      names[label] = frame.name;
    }
    EXPECT_EQ(names["<_ZN3geo5outerEPFvPKciiiE@plt>:"], "geo::outer@plt") << flags;
  }
}

TEST(Stripped, NamesTheFunctionsOfLibcAsCallersDo) {
  for (const char* function : {"malloc", "free", "write", "puts", "pthread_mutex_lock"}) {
    std::string path;
    const uint64_t offset = offset_in("libc.so.6", function, &path);
    EXPECT_EQ(look_up(path, {offset}).names().back(), function);
  }
}

TEST(Stripped, ReadsOurOwnVdsoOnlyIfItIsTheSameBuild) {
  const uint64_t offset = offset_in("linux-vdso.so.1", "__vdso_clock_gettime");
  if (offset == 0) GTEST_SKIP() << "this process has no vDSO with clock_gettime";
  EXPECT_EQ(look_up("[vdso]", {offset}).names().back(), "clock_gettime");
  const Lookup other = look_up("[vdso]", {offset}, "0123456789");
  EXPECT_EQ(other.source, SymbolSource::kMissing);
  EXPECT_THAT(other.names(), ElementsAre(name_at("[vdso]", offset)));
}

}  // namespace
}  // namespace sonde::symbols
