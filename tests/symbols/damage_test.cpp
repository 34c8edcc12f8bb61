#include <gmock/gmock.h>

#include <random>

#include "base/file.h"
#include "symbols/support.h"

namespace sonde::symbols {
namespace {

std::vector<uint64_t> probed_addresses(const std::string& library) {
  std::vector<uint64_t> addresses = {0, UINT64_MAX};
  for (const auto& [label, spot] : spots_of(library)) addresses.push_back(spot.address);
  return addresses;
}

void expect_a_name_for_each(const Lookup& found) {
  for (const TextFrames& frames : found.frames) {
    ASSERT_FALSE(frames.empty());
    for (const TextFrame& frame : frames) ASSERT_NE(frame.name, "");
  }
}

TEST(DamagedFile, CountsAsMissingIfItIsNotElf) {
  const Folder folder;
  for (const char* content : {"", "#!/bin/sh\n", "\177ELF", "!<arch>\n"}) {
    folder.write("lib.so", content);
    EXPECT_EQ(look_up(folder / "lib.so", {1}).source, SymbolSource::kMissing);
  }
  EXPECT_EQ(look_up(folder.path(), {1}).source, SymbolSource::kMissing);
}

TEST(DamagedFile, GivesEveryAddressANameWhenCutShort) {
  const Folder folder;
  const std::string whole = *read_file(subject("dwarf5"));
  const auto addresses = probed_addresses(subject("dwarf5"));
  for (size_t size = 0; size < whole.size(); size += 251) {
    folder.write("lib.so", whole.substr(0, size));
    expect_a_name_for_each(look_up(folder / "lib.so", addresses));
  }
}

TEST(DamagedFile, GivesEveryAddressANameWhenBytesChange) {
  const Folder folder;
  std::mt19937 random(1);
  for (const char* build : {"dwarf4", "dwarf5", "compressed", "lto"}) {
    const std::string whole = *read_file(subject(build));
    const auto addresses = probed_addresses(subject(build));
    for (int round = 0; round < 250; ++round) {
      std::string bytes = whole;
      for (int change = 0; change < 1 + (round % 40); ++change) {
        bytes[random() % bytes.size()] = static_cast<char>(random());
      }
      folder.write("lib.so", bytes);
      expect_a_name_for_each(look_up(folder / "lib.so", addresses));
    }
  }
}

}  // namespace
}  // namespace sonde::symbols
