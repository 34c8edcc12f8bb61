#include "unwind/full_step.h"

#include "unwind/expression.h"

namespace sonde::unwind {
namespace {

// Compilers leave a register's rule in force after the epilogue has restored it. The two cases
// that this function tells apart by the slot's address would otherwise lose or spoil the register.
uint64_t recover_register(const FrameRules& rules, size_t number, uint64_t cfa,
                          const Registers& callee, WordReader read) {
  using enum RegisterRule::Kind;
  const auto [kind, operand] = rules.row.registers[number];
  switch (kind) {
    case kUnchanged:
      return number == kSp ? cfa : callee[number];
    case kUndefined:
      break;
    case kAtOffset:
      // A popped slot lies below sp, where a copy of the stack does not reach.
      return read(cfa + operand)
          .value_or(cfa + operand < callee[kSp] && number != kPc ? callee[number] : kUnknownValue);
    case kIsOffset:
      return cfa + operand;
    case kInRegister:
      return static_cast<size_t>(operand) < kRegisterCount ? callee[operand] : kUnknownValue;
    case kAtExpression: {
      const auto slot = evaluate_expression(rules.expression(operand), callee, read, cfa);
      if (!slot) break;
      // A realigned frame's slots are counted from fp. Once that is the caller's again, they seem
      // to lie outside the frame.
      const bool restored = !rules.signal_frame && number != kPc && number != kSp &&
                            rules.row.cfa.kind == CfaRule::Kind::kRegister &&
                            (*slot < callee[kSp] || *slot >= cfa);
      return restored ? callee[number] : read(*slot).value_or(kUnknownValue);
    }
    case kIsExpression:
      return evaluate_expression(rules.expression(operand), callee, read, cfa)
          .value_or(kUnknownValue);
  }
  return kUnknownValue;
}

}  // namespace

bool apply_rules(const FrameRules& rules, WordReader read, Registers& registers) {
  const CfaRule& rule = rules.row.cfa;
  const auto cfa = rule.kind == CfaRule::Kind::kRegister
                       ? registers[rule.base] + rule.offset
                       : evaluate_expression(rules.expression(rule.expression), registers, read);
  if (!cfa || rules.row.registers[kPc].kind == RegisterRule::Kind::kUnchanged) return false;
  const Registers callee = registers;
  for (size_t number = 0; number < kRegisterCount; ++number) {
    registers[number] = recover_register(rules, number, *cfa, callee, read);
  }
  return registers[kPc] != kUnknownValue && registers[kSp] != kUnknownValue;
}

bool read_signal_frame(uint64_t sp, WordReader read, Registers& registers) {
  for (size_t number = 0; number < kRegisterCount; ++number) {
    const auto value = read(sp + signal_frame_offset(number));
    if (!value) return false;
    registers[number] = *value;
  }
  return true;
}

}  // namespace sonde::unwind
