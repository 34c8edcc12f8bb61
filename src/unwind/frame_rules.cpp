#include "unwind/frame_rules.h"

#include <dwarf.h>

namespace sonde::unwind {
namespace {

class CfaInterpreter {
 public:
  CfaInterpreter(const Region& frames, const Fde& fde, uint64_t target, RuleRow& row)
      : frames_(frames), fde_(fde), target_(target), location_(fde.start), row_(row) {}

  bool run() {
    row_ = {};
    initial_ = {};
    if (!run(fde_.cie.instructions)) return false;
    initial_ = row_.registers;
    return run(fde_.instructions) && row_.cfa.kind != CfaRule::Kind::kUndefined;
  }

 private:
  using Kind = RegisterRule::Kind;

  bool run(std::span<const uint8_t> instructions) {
    reader_ = ByteReader(instructions);
    while (!reader_.empty() && location_ <= target_) {
      // The three commonest instructions hold an operand in their low six bits.
      const uint8_t opcode = reader_.byte();
      const uint8_t operand = opcode & 0x3f;
      if (opcode >= DW_CFA_restore) {
        restore(operand);
      } else if (opcode >= DW_CFA_offset) {
        set(operand, Kind::kAtOffset, factored(reader_.uleb()));
      } else if (opcode >= DW_CFA_advance_loc) {
        advance(operand);
      } else {
        execute(opcode);
      }
    }
    return reader_.ok();
  }

  void execute(uint8_t opcode) {
    switch (opcode) {
      case DW_CFA_nop:
        return;
      case DW_CFA_GNU_args_size:
        reader_.uleb();
        return;
      case DW_CFA_set_loc:
        location_ = read_address(reader_, fde_.cie.address_encoding, frames_);
        return;
      case DW_CFA_advance_loc1:
        return advance(reader_.byte());
      case DW_CFA_advance_loc2:
        return advance(reader_.fixed<uint16_t>());
      case DW_CFA_advance_loc4:
        return advance(reader_.fixed<uint32_t>());
      case DW_CFA_remember_state:
        if (remembered_count_ == remembered_.size()) return reader_.fail();
        remembered_[remembered_count_++] = row_;
        return;
      case DW_CFA_restore_state:
        if (remembered_count_ == 0) return reader_.fail();
        row_ = remembered_[--remembered_count_];
        return;
      case DW_CFA_def_cfa:
        set_cfa_base(reader_.uleb());
        [[fallthrough]];
      case DW_CFA_def_cfa_offset:
        row_.cfa.offset = narrow(reader_.uleb());
        return;
      case DW_CFA_def_cfa_sf:
        set_cfa_base(reader_.uleb());
        [[fallthrough]];
      case DW_CFA_def_cfa_offset_sf:
        row_.cfa.offset = factored(reader_.sleb());
        return;
      case DW_CFA_def_cfa_register:
        return set_cfa_base(reader_.uleb());
      case DW_CFA_def_cfa_expression:
        row_.cfa.kind = CfaRule::Kind::kExpression;
        row_.cfa.expression = skip_expression();
        return;
      default:
        return execute_for_register(opcode, reader_.uleb());
    }
  }

  void execute_for_register(uint8_t opcode, uint64_t number) {
    switch (opcode) {
      case DW_CFA_restore_extended:
        return restore(number);
      case DW_CFA_undefined:
        return set(number, Kind::kUndefined, 0);
      case DW_CFA_same_value:
        return set(number, Kind::kUnchanged, 0);
      case DW_CFA_register:
        return set(number, Kind::kInRegister, narrow(reader_.uleb()));
      case DW_CFA_offset_extended:
        return set(number, Kind::kAtOffset, factored(reader_.uleb()));
      case DW_CFA_offset_extended_sf:
        return set(number, Kind::kAtOffset, factored(reader_.sleb()));
      case DW_CFA_GNU_negative_offset_extended:
        return set(number, Kind::kAtOffset, factored(-reader_.uleb()));
      case DW_CFA_val_offset:
        return set(number, Kind::kIsOffset, factored(reader_.uleb()));
      case DW_CFA_val_offset_sf:
        return set(number, Kind::kIsOffset, factored(reader_.sleb()));
      case DW_CFA_expression:
        return set(number, Kind::kAtExpression, skip_expression());
      case DW_CFA_val_expression:
        return set(number, Kind::kIsExpression, skip_expression());
      default:
        return reader_.fail();
    }
  }

  void advance(uint64_t delta) { location_ += delta * fde_.cie.code_alignment; }

  // Rules for other registers, such as vector ones, never lead to a caller.
  void set(uint64_t number, Kind kind, int32_t operand) {
    if (number < kRegisterCount) row_.registers[number] = {kind, operand};
  }

  void restore(uint64_t number) {
    if (number < kRegisterCount) row_.registers[number] = initial_[number];
  }

  void set_cfa_base(uint64_t number) {
    if (number >= kRegisterCount) return reader_.fail();
    row_.cfa.kind = CfaRule::Kind::kRegister;
    row_.cfa.base = static_cast<uint8_t>(number);
  }

  int32_t skip_expression() {
    const int32_t offset = narrow(reader_.rest().data() - frames_.data);
    reader_.block();
    return offset;
  }

  // Arithmetic is unsigned, so that garbage wraps around.
  int32_t factored(uint64_t value) { return narrow(value * fde_.cie.data_alignment); }

  int32_t narrow(uint64_t value) {
    const auto narrowed = static_cast<int32_t>(value);
    if (narrowed != static_cast<int64_t>(value)) reader_.fail();
    return narrowed;
  }

  const Region& frames_;
  const Fde& fde_;
  const uint64_t target_;
  uint64_t location_;
  RuleRow& row_;
  ByteReader reader_{{}};
  std::array<RegisterRule, kRegisterCount> initial_;
  size_t remembered_count_ = 0;
  std::array<RuleRow, 8> remembered_;
};

}  // namespace

// Flattened, so that the interpreter's state stays in registers.
[[gnu::flatten]] bool decode_rules(const Region& frames, const Fde& fde, uint64_t address,
                                   FrameRules& rules) {
  rules.signal_frame = fde.cie.signal_frame;
  rules.frames = {frames.data, frames.size_bytes};
  return CfaInterpreter(frames, fde, address, rules.row).run();
}

}  // namespace sonde::unwind
