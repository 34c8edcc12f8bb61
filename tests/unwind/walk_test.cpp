#include "unwind/walk.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <memory>

#include "fake_space.h"

namespace sonde::unwind {
namespace {

constexpr uint64_t kFakeSp = 0x8000;
constexpr uint32_t kFakeRoom = 100;

WalkResult walk_fake(FakeSpace& space, uint64_t pc, uint64_t fp = 0) {
  Registers registers{};
  registers[kPc] = pc;
  registers[kSp] = kFakeSp;
  registers[kFp] = fp;
  std::vector<uint64_t> addresses(kFakeRoom);
  return walk(space, registers, *std::make_unique<RuleCache>(), addresses);
}

TEST(Walk, TakesAZeroReturnAddressForARootExceptInTheLeaf) {
  FakeSpace space;
  space.words = {{kFakeSp, FakeSpace::kFunction + 5}, {kFakeSp + 8, 0}};
  EXPECT_TRUE(walk_fake(space, FakeSpace::kFunction).reached_root);
  space.words[kFakeSp] = 0;
  EXPECT_FALSE(walk_fake(space, FakeSpace::kFunction).reached_root);
}

TEST(Walk, TakesAZeroFramePointerForARootOnlyInGo) {
  FakeSpace space;
  space.words = {{kFakeSp + 16, 0}, {kFakeSp + 24, FakeSpace::kNoTable + 5}};
  for (const bool is_go : {false, true}) {
    space.module.is_go = is_go;
    const WalkResult result = walk_fake(space, FakeSpace::kNoTable, kFakeSp + 16);
    EXPECT_EQ(result.depth, 2);
    EXPECT_EQ(result.reached_root, is_go);
    EXPECT_TRUE(result.guessed);
  }
}

TEST(Walk, TakesCodeAfterTheEntryForARootOnlyIfTheEntryHasNoTableEither) {
  FakeSpace space;
  const uint64_t function_end = FakeSpace::kFunction + 0x1000;
  space.module.entry = function_end;
  EXPECT_TRUE(walk_fake(space, function_end + 8).reached_root);
  space.module.entry = function_end - 8;
  EXPECT_FALSE(walk_fake(space, function_end + 8).reached_root);
}

TEST(Walk, KnowsGoByItsNote) {
  const Bytes gnu = {4, 0, 0, 0, 1, 0, 0, 0, 3, 0, 0, 0, 'G', 'N', 'U', 0, 9, 0, 0, 0};
  Bytes both = gnu;
  both.insert(both.end(), {4, 0, 0, 0, 0, 0, 0, 0, 4, 0, 0, 0, 'G', 'o', 0, 0});
  EXPECT_FALSE(has_go_note(gnu));
  EXPECT_TRUE(has_go_note(both));
}

TEST(Walk, StopsInALoop) {
  FakeSpace space({DW_CFA_def_cfa, kFp, 16, DW_CFA_offset + kFp, 2});
  space.words = {{kFakeSp, kFakeSp + 16},
                 {kFakeSp + 8, FakeSpace::kFunction + 5},
                 {kFakeSp + 16, kFakeSp},
                 {kFakeSp + 24, FakeSpace::kFunction + 9}};
  const WalkResult result = walk_fake(space, FakeSpace::kFunction, kFakeSp);
  EXPECT_LT(result.depth, kFakeRoom);
  EXPECT_FALSE(result.reached_root);
}

TEST(Walk, KeepsAFramePointerWhoseSlotIsPoppedAndOutsideTheCopy) {
  // At offset 0 as after "pop %rbp"; from offset 1 on, a frame that needs fp; from 8, a root.
  FakeSpace space({DW_CFA_offset + kFp, 2, DW_CFA_advance_loc + 1, DW_CFA_def_cfa, kFp, 16,
                   DW_CFA_advance_loc + 7, DW_CFA_undefined, kPc});
  space.words = {{kFakeSp, FakeSpace::kFunction + 5},
                 {kFakeSp + 64, 0},
                 {kFakeSp + 72, FakeSpace::kFunction + 20}};
  const WalkResult result = walk_fake(space, FakeSpace::kFunction, kFakeSp + 64);
  EXPECT_EQ(result.depth, 3);
  EXPECT_TRUE(result.reached_root);
}

TEST(Walk, EndsWithinItsRoomOnAnyTable) {
  // Small bytes are the opcodes that take operands, and the numbers of real registers.
  const auto byte = rc::gen::oneOf(rc::gen::resize(100, rc::gen::inRange<uint8_t>(0, 0x30)),
                                   rc::gen::resize(100, rc::gen::arbitrary<uint8_t>()));
  EXPECT_TRUE(rc::check([&] {
    for (int round = 0; round < 20; ++round) {
      Bytes instructions = *rc::gen::resize(12, rc::gen::container<Bytes>(byte));
      if (round % 2 == 0) {
        const auto size_bytes = static_cast<uint8_t>(instructions.size() + 2);
        instructions.insert(instructions.begin(),
                            {DW_CFA_def_cfa_expression, size_bytes, DW_OP_breg7, 8});
      }
      FakeSpace space(instructions);
      if (round % 3 == 0) {
        space.frames[*rc::gen::resize(100, rc::gen::inRange<size_t>(0, space.frames.size()))] =
            *byte;
      }
      for (uint64_t i = 0; i < 32; ++i) space.words[kFakeSp + 8 * i] = FakeSpace::kFunction + i * i;
      const WalkResult result = walk_fake(space, FakeSpace::kFunction + *byte, kFakeSp);
      RC_ASSERT(result.depth >= 1U && result.depth <= kFakeRoom);
    }
  }));
}

TEST(EhFrameHeader, HasNoIndexThatOverrunsItsRegion) {
  alignas(4) std::array<uint8_t, 20> bytes = {
      1, DW_EH_PE_udata4, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4, 0, 0, 0, 0, 1};
  const Region region{bytes.data(), bytes.size(), 0};
  EXPECT_EQ(parse_eh_frame_header(region, 0).value().index.count, 1);
  bytes[8] = 2;
  EXPECT_EQ(parse_eh_frame_header(region, 0).value().index.count, 0);
}

}  // namespace
}  // namespace sonde::unwind
