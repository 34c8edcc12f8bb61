// Instructions that the libraries of oracle_test.cpp do not use, and the short form of rules.
#include "unwind/frame_rules.h"

#include <gtest/gtest.h>

#include "fake_space.h"
#include "unwind/rule.h"

namespace sonde::unwind {
namespace {

std::optional<FrameRules> rules_in(const FakeSpace& space, uint64_t offset) {
  const uint64_t address = FakeSpace::kFunction + offset;
  const UnwindTable& table = space.module.table;
  FrameRules rules;
  if (!decode_rules(table.frames, find_fde(table, address).value(), address, rules)) return {};
  return rules;
}

Rule short_rule_of(const Bytes& instructions, uint64_t offset = 0) {
  return shorten_rules(rules_in(FakeSpace(instructions), offset).value(),
                       FakeSpace::kFunction + offset);
}

TEST(FrameRules, DecodesRareRegisterRules) {
  using enum RegisterRule::Kind;
  const auto rule_of_3 = [](const Bytes& instructions) {
    return rules_in(FakeSpace(instructions), 0).value().row.registers[3];
  };
  EXPECT_EQ(rule_of_3({DW_CFA_offset_extended, 3, 2}), (RegisterRule{kAtOffset, -16}));
  EXPECT_EQ(rule_of_3({DW_CFA_GNU_negative_offset_extended, 3, 2}), (RegisterRule{kAtOffset, 16}));
  EXPECT_EQ(rule_of_3({DW_CFA_val_offset, 3, 2}), (RegisterRule{kIsOffset, -16}));
  EXPECT_EQ(rule_of_3({DW_CFA_val_offset_sf, 3, 0x7e}), (RegisterRule{kIsOffset, 16}));
  EXPECT_EQ(rule_of_3({DW_CFA_val_expression, 3, 1, DW_OP_lit0}).kind, kIsExpression);
  EXPECT_EQ(rule_of_3({DW_CFA_undefined, 3, DW_CFA_same_value, 3}).kind, kUnchanged);
  EXPECT_EQ(rule_of_3({DW_CFA_undefined, 3, DW_CFA_restore_extended, 3}).kind, kUnchanged);
  EXPECT_EQ(rule_of_3({DW_CFA_offset + 30, 2, DW_CFA_undefined, 3}).kind, kUndefined);
}

TEST(FrameRules, AppliesEachRowFromItsOwnAddressOn) {
  const FakeSpace space({DW_CFA_advance_loc4, 4, 0, 0, 0, DW_CFA_def_cfa_sf, kSp, 0x7e,
                         DW_CFA_set_loc, 0x08, 0x10, DW_CFA_def_cfa_offset_sf, 0x7d});
  EXPECT_EQ(rules_in(space, 3).value().row.cfa.offset, 8);
  EXPECT_EQ(rules_in(space, 4).value().row.cfa.offset, 16);
  EXPECT_EQ(rules_in(space, 7).value().row.cfa.offset, 16);
  EXPECT_EQ(rules_in(space, 8).value().row.cfa.offset, 24);
}

TEST(FrameRules, RefusesDamagedInstructions) {
  EXPECT_FALSE(rules_in(FakeSpace({DW_CFA_restore_state}), 0));
  EXPECT_FALSE(rules_in(FakeSpace(Bytes(9, DW_CFA_remember_state)), 0));
  EXPECT_FALSE(rules_in(FakeSpace({DW_CFA_def_cfa_register, 40}), 0));
  EXPECT_FALSE(rules_in(FakeSpace({DW_CFA_def_cfa_expression, 9, DW_OP_lit0}), 0));
}

TEST(ShortRule, CoversARealignedFrame) {
  EXPECT_EQ(short_rule_of({DW_CFA_expression, kFp, 2, DW_OP_breg6, 0, DW_CFA_def_cfa_expression, 3,
                           DW_OP_breg6, 0x58, DW_OP_deref}),
            (Rule{Rule::Kind::kRealigned, 0, -40}));
}

TEST(ShortRule, CoversAPltEntryBeforeAndAfterItsPush) {
  const Bytes plt = {DW_CFA_def_cfa_expression,
                     11,
                     DW_OP_breg7,
                     8,
                     DW_OP_breg16,
                     0,
                     DW_OP_lit15,
                     DW_OP_and,
                     DW_OP_lit11,
                     DW_OP_ge,
                     DW_OP_lit3,
                     DW_OP_shl,
                     DW_OP_plus};
  EXPECT_EQ(short_rule_of(plt, 0x2a), (Rule{Rule::Kind::kFromSp, 0, 8}));
  EXPECT_EQ(short_rule_of(plt, 0x2b), (Rule{Rule::Kind::kFromSp, 0, 16}));
}

}  // namespace
}  // namespace sonde::unwind
