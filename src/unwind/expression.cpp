#include "unwind/expression.h"

#include <dwarf.h>

#include <algorithm>
#include <array>

#include "unwind/byte_reader.h"

namespace sonde::unwind {
namespace {

std::optional<uint64_t> apply_binary(uint8_t opcode, uint64_t left, uint64_t right) {
  const auto signed_left = static_cast<int64_t>(left);
  const auto signed_right = static_cast<int64_t>(right);
  switch (opcode) {
    case DW_OP_and:
      return left & right;
    case DW_OP_or:
      return left | right;
    case DW_OP_xor:
      return left ^ right;
    case DW_OP_plus:
      return left + right;
    case DW_OP_minus:
      return left - right;
    case DW_OP_mul:
      return left * right;
    case DW_OP_div:
      if (right == 0) return std::nullopt;
      // Dividing the least integer by -1 would trap.
      return signed_right == -1 ? -left : static_cast<uint64_t>(signed_left / signed_right);
    case DW_OP_mod:
      if (right == 0) return std::nullopt;
      return left % right;
    case DW_OP_shl:
      return right < 64 ? left << right : 0;
    case DW_OP_shr:
      return right < 64 ? left >> right : 0;
    case DW_OP_shra:
      return signed_left >> std::min<uint64_t>(right, 63);
    case DW_OP_eq:
      return left == right;
    case DW_OP_ne:
      return left != right;
    case DW_OP_lt:
      return signed_left < signed_right;
    case DW_OP_le:
      return signed_left <= signed_right;
    case DW_OP_gt:
      return signed_left > signed_right;
    case DW_OP_ge:
      return signed_left >= signed_right;
    default:
      return std::nullopt;
  }
}

// Any fault fails the reader, which ends the run.
class ExpressionMachine {
 public:
  ExpressionMachine(std::span<const uint8_t> code, const Registers& registers, WordReader read)
      : code_(code), reader_(code), registers_(registers), read_(read) {}

  std::optional<uint64_t> run(std::optional<uint64_t> pushed) {
    constexpr int kMaxSteps = 256;
    if (pushed) push(*pushed);
    for (int step = 0; step < kMaxSteps && !reader_.empty(); ++step) execute(reader_.byte());
    const uint64_t result = pop();
    if (!reader_.ok() || !reader_.empty()) return std::nullopt;
    return result;
  }

 private:
  void execute(uint8_t opcode) {
    if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31) return push(opcode - DW_OP_lit0);
    if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31) return push_based(opcode - DW_OP_breg0);
    switch (opcode) {
      case DW_OP_nop:
        return;
      case DW_OP_bregx:
        return push_based(reader_.uleb());
      case DW_OP_const1u:
        return push(reader_.fixed<uint8_t>());
      case DW_OP_const1s:
        return push(static_cast<uint64_t>(reader_.fixed<int8_t>()));
      case DW_OP_const2u:
        return push(reader_.fixed<uint16_t>());
      case DW_OP_const2s:
        return push(reader_.fixed<int16_t>());
      case DW_OP_const4u:
        return push(reader_.fixed<uint32_t>());
      case DW_OP_const4s:
        return push(reader_.fixed<int32_t>());
      case DW_OP_addr:
      case DW_OP_const8u:
      case DW_OP_const8s:
        return push(reader_.fixed<uint64_t>());
      case DW_OP_constu:
        return push(reader_.uleb());
      case DW_OP_consts:
        return push(reader_.sleb());
      case DW_OP_dup:
        return push(peek(0));
      case DW_OP_over:
        return push(peek(1));
      case DW_OP_pick:
        return push(peek(reader_.byte()));
      case DW_OP_swap:
        return sink_top(2);
      case DW_OP_rot:
        return sink_top(3);
      case DW_OP_skip:
        return jump_if(true);
      default:
        return execute_on(opcode, pop());
    }
  }

  void execute_on(uint8_t opcode, uint64_t top) {
    switch (opcode) {
      case DW_OP_drop:
        return;
      case DW_OP_bra:
        return jump_if(top != 0);
      case DW_OP_deref:
        return push_memory(top, kWordBytes);
      case DW_OP_deref_size:
        return push_memory(top, reader_.byte());
      case DW_OP_abs:
        return push(static_cast<int64_t>(top) < 0 ? -top : top);
      case DW_OP_neg:
        return push(-top);
      case DW_OP_not:
        return push(~top);
      case DW_OP_plus_uconst:
        return push(top + reader_.uleb());
      default:
        if (const auto value = apply_binary(opcode, pop(), top)) return push(*value);
        return reader_.fail();
    }
  }

  void push(uint64_t value) {
    if (depth_ == values_.size()) return reader_.fail();
    values_[depth_++] = value;
  }

  void push_based(uint64_t number) {
    if (number >= kRegisterCount) return reader_.fail();
    push(registers_[number] + reader_.sleb());
  }

  void push_memory(uint64_t address, uint64_t size_bytes) {
    const auto word = read_(address);
    if (!word || size_bytes == 0 || size_bytes > kWordBytes) return reader_.fail();
    push(*word & (UINT64_MAX >> (64 - 8 * size_bytes)));
  }

  uint64_t peek(size_t below_top) {
    if (below_top < depth_) return values_[depth_ - 1 - below_top];
    reader_.fail();
    return 0;
  }

  uint64_t pop() {
    const uint64_t value = peek(0);
    if (depth_ > 0) --depth_;
    return value;
  }

  // Moves the top value below the `count` - 1 that are under it.
  void sink_top(size_t count) {
    if (count > depth_) return reader_.fail();
    for (size_t i = 1; i < count; ++i) std::swap(values_[depth_ - i], values_[depth_ - i - 1]);
  }

  void jump_if(bool condition) {
    const auto distance = reader_.fixed<int16_t>();
    if (!condition || !reader_.ok()) return;
    const size_t target = code_.size() - reader_.rest().size() + distance;
    reader_ = ByteReader(code_);
    reader_.bytes(target);
  }

  std::span<const uint8_t> code_;
  ByteReader reader_;
  const Registers& registers_;
  WordReader read_;
  size_t depth_ = 0;
  std::array<uint64_t, 32> values_;
};

}  // namespace

std::optional<uint64_t> evaluate_expression(std::span<const uint8_t> expression,
                                            const Registers& registers, WordReader read,
                                            std::optional<uint64_t> pushed) {
  return ExpressionMachine(expression, registers, read).run(pushed);
}

}  // namespace sonde::unwind
