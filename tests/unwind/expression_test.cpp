#include "unwind/expression.h"

#include <gtest/gtest.h>

#include "fake_space.h"

namespace sonde::unwind {
namespace {

// With sp at 0x100, and 0x1122334455 stored at 0x108.
std::optional<int64_t> value_of(const Bytes& expression) {
  FakeSpace space;
  space.words[0x108] = 0x11'2233'4455;
  Registers registers{};
  registers[kSp] = 0x100;
  return evaluate_expression(expression, registers, WordReader::of(space));
}

TEST(Expression, ReadsConstantsRegistersAndMemory) {
  EXPECT_EQ(value_of({DW_OP_const1s, 0xfe}), -2);
  EXPECT_EQ(value_of({DW_OP_const2u, 0xfe, 0xff}), 0xfffe);
  EXPECT_EQ(value_of({DW_OP_const4s, 0xfe, 0xff, 0xff, 0xff}), -2);
  EXPECT_EQ(value_of({DW_OP_constu, 0xb9, 0x64}), 12857);
  EXPECT_EQ(value_of({DW_OP_consts, 0x80, 0x7f}), -128);
  EXPECT_EQ(value_of({DW_OP_bregx, kSp, 0x78}), 0xf8);
  EXPECT_EQ(value_of({DW_OP_breg7, 8, DW_OP_deref, DW_OP_plus_uconst, 1}), 0x11'2233'4456);
  EXPECT_EQ(value_of({DW_OP_breg7, 8, DW_OP_deref_size, 2}), 0x4455);
}

TEST(Expression, CalculatesWithSignedOperandsInOrder) {
  const std::map<uint8_t, int64_t> results_for_minus_7_and_2 = {
      {DW_OP_plus, -5}, {DW_OP_minus, -9}, {DW_OP_mul, -14}, {DW_OP_div, -3},  {DW_OP_and, 0},
      {DW_OP_or, -5},   {DW_OP_xor, -5},   {DW_OP_shl, -28}, {DW_OP_shra, -2}, {DW_OP_lt, 1},
      {DW_OP_le, 1},    {DW_OP_gt, 0},     {DW_OP_ge, 0},    {DW_OP_eq, 0},    {DW_OP_ne, 1}};
  for (const auto& [opcode, result] : results_for_minus_7_and_2) {
    EXPECT_EQ(value_of({DW_OP_lit7, DW_OP_neg, DW_OP_lit2, opcode}), result) << int{opcode};
  }
}

TEST(Expression, RearrangesItsStack) {
  EXPECT_EQ(value_of({DW_OP_lit1, DW_OP_lit2, DW_OP_swap}), 1);
  EXPECT_EQ(value_of({DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_pick, 2}), 1);
  EXPECT_EQ(value_of({DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot}), 2);
  EXPECT_EQ(value_of({DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_drop, DW_OP_drop}), 3);
}

TEST(Expression, Branches) {
  EXPECT_EQ(value_of({DW_OP_lit5, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_lit9}), 5);
  EXPECT_EQ(value_of({DW_OP_lit5, DW_OP_lit0, DW_OP_bra, 1, 0, DW_OP_lit9}), 9);
}

TEST(Expression, HasNoValueWhenItGoesWrong) {
  EXPECT_EQ(value_of({}), std::nullopt);
  EXPECT_EQ(value_of({DW_OP_lit1, DW_OP_lit0, DW_OP_div}), std::nullopt);
  EXPECT_EQ(value_of({DW_OP_lit1, DW_OP_deref}), std::nullopt);
  EXPECT_EQ(value_of({DW_OP_lit1, DW_OP_skip, 0xfd, 0xff}), std::nullopt);  // An endless loop.
  EXPECT_EQ(value_of({DW_OP_lit1, DW_OP_skip, 0xf0, 0xff}), std::nullopt);
  EXPECT_EQ(value_of(Bytes(33, DW_OP_lit1)), std::nullopt);
}

}  // namespace
}  // namespace sonde::unwind
