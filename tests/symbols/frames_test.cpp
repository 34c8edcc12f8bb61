#include <gmock/gmock.h>

#include <filesystem>
#include <sstream>

#include "symbols/elf_file.h"
#include "symbols/support.h"

namespace sonde::symbols {
namespace {

using testing::ElementsAre;
using testing::EndsWith;

void expect_nested_frames(const std::string& library) {
  const Spot spot = spots_of(library).at("nested");
  const Lookup found = look_up(library, {spot.address});
  EXPECT_EQ(found.source, SymbolSource::kDebugInfo);
  ASSERT_THAT(found.names(), ElementsAre("geo::leaf", "geo::middle", "geo::outer"));
  for (size_t depth = 0; depth < 3; ++depth) {
    EXPECT_EQ(found.frames[0][depth].line, spot.lines[depth]);
    EXPECT_THAT(found.frames[0][depth].file, EndsWith("/tests/symbols/subject.cpp"));
    EXPECT_FALSE(found.frames[0][depth].unnamed);
  }
  EXPECT_EQ(found.frames[0].back().raw_name, "_ZN3geo5outerEPFvPKciiiE");
}

// The innermost function at each probe.
std::map<std::string, std::string> probed_names(const std::string& library) {
  std::map<std::string, std::string> names;
  for (const auto& [label, spot] : spots_of(library)) {
    names[label] = look_up(library, {spot.address}).names().front();
  }
  return names;
}

// Compares the file and line of every frame, at addresses spread over all the code.
void expect_agreement_with_llvm(const std::string& path) {
  const auto file = ElfFile::open(path);
  const GElf_Shdr text = file->section(".text")->header;
  std::vector<uint64_t> addresses;
  std::string input;
  for (uint64_t offset = 0; offset < text.sh_size; offset += 1 + (text.sh_size / 2000)) {
    addresses.push_back(text.sh_addr + offset);
    input += std::to_string(addresses.back()) + "\n";
  }
  const Folder folder;
  folder.write("addresses", input);
  std::istringstream oracle(
      folder.run("DEBUGINFOD_URLS= llvm-symbolizer --functions=none -e '" + path + "' <addresses"));
  const Lookup found = look_up(path, addresses);
  size_t inlined = 0;
  for (size_t index = 0; index < addresses.size(); ++index) {
    std::string expected;
    for (std::string line; std::getline(oracle, line) && !line.empty();) {
      line.resize(line.rfind(':'));  // The column.
      if (!line.ends_with(":0")) expected += line.substr(line.rfind('/') + 1) + " ";
    }
    std::string actual;
    for (const TextFrame& frame : found.frames[index]) {
      if (frame.line == 0) continue;
      actual +=
          frame.file.substr(frame.file.rfind('/') + 1) + ":" + std::to_string(frame.line) + " ";
    }
    ASSERT_EQ(actual, expected) << path << " at " << addresses[index];
    inlined += found.frames[index].size() - 1;
  }
  EXPECT_GT(inlined, 0);
}

class EachBuild : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Frames, EachBuild,
                         testing::Values("dwarf4", "dwarf5", "compressed", "lto"),
                         [](const auto& build) { return build.param; });

TEST_P(EachBuild, GivesInlinedFramesInnermostFirstWithTheirLines) {
  expect_nested_frames(subject(GetParam()));
}

TEST_P(EachBuild, NamesAFunctionTheSameWhetherOrNotItIsInlined) {
  EXPECT_EQ(probed_names(subject(GetParam())), probed_names(subject("not_inlined")));
}

TEST_P(EachBuild, AgreesWithLlvmSymbolizer) {
  if (!has_tool("llvm-symbolizer")) GTEST_SKIP() << "llvm-symbolizer is not installed";
  expect_agreement_with_llvm(subject(GetParam()));
}

TEST(Frames, QualifiesFunctionsThatArePrivateToAFile) {
  const auto names = probed_names(subject("dwarf5"));
  EXPECT_EQ(names.at("constructor"), "geo::(anonymous namespace)::Box<char const*>::Box");
  EXPECT_EQ(names.at("operator"), "geo::(anonymous namespace)::Box<char const*>::operator<<");
  EXPECT_EQ(names.at("local class"), "geo::privates::Local::method");
  EXPECT_EQ(names.at("hidden"), "hidden");
  EXPECT_THAT(names.at("first lambda"), testing::StartsWith("geo::privates::"));
  EXPECT_NE(names.at("first lambda"), names.at("second lambda"));
}

TEST(Frames, GivesInlinedFramesFromLineTablesOnly) {
  const Spot spot = spots_of(subject("lines_only")).at("nested");
  const Lookup found = look_up(subject("lines_only"), {spot.address});
  ASSERT_THAT(found.names(), ElementsAre("geo::leaf", EndsWith("middle"), "geo::outer"));
  EXPECT_EQ(found.frames[0][1].line, spot.lines[1]);
}

TEST(Frames, NamesFromTheSymbolTableAlone) {
  const std::string library = subject("not_inlined");
  const Lookup found = look_up(library, {spots_of(library).at("own").address});
  EXPECT_EQ(found.source, SymbolSource::kSymbols);
  EXPECT_THAT(found.names(), ElementsAre("geo::outer"));
  EXPECT_EQ(found.frames[0][0].line, 0);
}

TEST(Frames, PrefersThePublicAlias) {
  EXPECT_EQ(probed_names(subject("dwarf5")).at("exported"), "exported");
}

TEST(Frames, FoldsAColdPartIntoThePublicAlias) {
  const Folder folder;
  folder.write("a.s", R"(
    .text
    .globl get
    get: __libc_get: nop
    .size get, 1
    .size __libc_get, 1
    __libc_get.cold: nop
    .size __libc_get.cold, 1
    label_without_size: nop; nop
  )");
  folder.run(SUBJECT_COMPILER " -shared -nostdlib a.s -o a.so");
  const uint64_t start = address_of(folder / "a.so", "get");
  const Lookup found = look_up(folder / "a.so", {start, start + 1, start + 3, start + 4});
  EXPECT_THAT(found.names(0), ElementsAre("get"));
  EXPECT_THAT(found.names(1), ElementsAre("get"));
  EXPECT_THAT(found.names(2), ElementsAre("label_without_size"));
  EXPECT_TRUE(found.frames[3][0].unnamed);
}

TEST(Frames, ReadsClangsOutput) {
  if (!has_tool("clang++")) GTEST_SKIP() << "clang++ is not installed";
  const Folder folder;
  expect_nested_frames(compile_subject(folder, "4.so", "-gdwarf-4", "clang++"));
  expect_nested_frames(compile_subject(folder, "5.so", "-gdwarf-5", "clang++"));
  EXPECT_EQ(
      probed_names(folder / "5.so"),
      probed_names(compile_subject(folder, "n.so", "-DSUBJECT_INLINING=noinline", "clang++")));
}

TEST(Frames, ReadsSplitDwarf) {
  const Folder folder;
  expect_nested_frames(compile_subject(folder, "4.so", "-g -gdwarf-4 -gsplit-dwarf"));
  expect_nested_frames(compile_subject(folder, "5.so", "-g -gdwarf-5 -gsplit-dwarf"));
}

TEST(Frames, KeepsNamesAndLinesWhenTheSplitFileIsAFifo) {
  const Folder folder;
  const std::string library = compile_subject(folder, "a.so", "-g -gsplit-dwarf");
  folder.run("for file in *.dwo; do rm $file && mkfifo $file; done");
  const Spot spot = spots_of(library).at("own");
  const Lookup found = look_up(library, {spot.address});
  EXPECT_THAT(found.names(), ElementsAre("geo::outer"));
  EXPECT_EQ(found.frames[0][0].line, spot.lines[0]);
}

TEST(Frames, ReadsWhatDwzMovedToASharedFile) {
  if (!has_tool("dwz")) GTEST_SKIP() << "dwz is not installed";
  const Folder folder;
  const std::string library = compile_subject(folder, "a.so", "-g -gdwarf-4", "g++");
  const auto names = probed_names(library);
  folder.run("cp a.so b.so && dwz -m shared.debug a.so b.so");
  expect_nested_frames(library);
  EXPECT_EQ(probed_names(library), names);

  folder.run("rm shared.debug && mkfifo shared.debug");
  const Spot spot = spots_of(library).at("nested");
  const Lookup found = look_up(library, {spot.address});
  EXPECT_EQ(found.names().back(), "geo::outer");
  EXPECT_EQ(found.frames[0].back().line, spot.lines.back());
}

TEST(Frames, ReadsRustInBothManglings) {
  if (!has_tool("rustc")) GTEST_SKIP() << "rustc is not installed";
  const Folder folder;
  for (const std::string flags : {"", "-C symbol-mangling-version=v0"}) {
    const std::string library = folder / (flags.empty() ? "default.so" : "v0.so");
    std::ostringstream command;
    command << "rustc -O -g --crate-type cdylib '" SUBJECT_SOURCE_DIR "/subject.rs' " << flags
            << " -o " << library;
    folder.run(command.str());
    const Spot spot = spots_of(library).at("nested");
    const Lookup found = look_up(library, {spot.address});
    ASSERT_THAT(found.names(), ElementsAre("subject::geo::leaf", "subject::geo::outer"));
    EXPECT_EQ(found.frames[0][0].line, spot.lines[0]);
    EXPECT_EQ(found.frames[0][1].line, spot.lines[1]);
  }
}

TEST(Frames, ReadsALargeFileThroughAMapping) {
  const Folder folder;
  std::filesystem::copy_file(subject("compressed"), folder / "large.so");
  std::filesystem::resize_file(folder / "large.so", 64 << 20);
  expect_nested_frames(folder / "large.so");
}

}  // namespace
}  // namespace sonde::symbols
