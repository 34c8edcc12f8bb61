// One row of DWARF's call frame table: how to get the caller's registers at one address.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "unwind/arch.h"
#include "unwind/eh_frame.h"

namespace sonde::unwind {

struct RegisterRule {
  enum class Kind : uint8_t {
    kUnchanged,
    kUndefined,
    kAtOffset,      // Saved at CFA + `operand`.
    kIsOffset,      // Equal to CFA + `operand`.
    kInRegister,    // Saved in the register `operand`.
    kAtExpression,  // Saved at the address that the expression `operand` gives.
    kIsExpression,
  };

  Kind kind;
  int32_t operand;

  bool operator==(const RegisterRule&) const = default;
};

// The CFA, or canonical frame address, is the value that sp had before the call.
struct CfaRule {
  enum class Kind : uint8_t { kUndefined, kRegister, kExpression };

  Kind kind;
  uint8_t base;  // A register, below kRegisterCount.
  int32_t offset;
  int32_t expression;
};

struct RuleRow {
  CfaRule cfa;
  std::array<RegisterRule, kRegisterCount> registers;
};

struct FrameRules {
  RuleRow row;
  bool signal_frame;  // The caller was interrupted: its pc is exact, not a return address.
  // Rules name an expression by its offset in here, which keeps a row small to copy.
  std::span<const uint8_t> frames;

  std::span<const uint8_t> expression(int32_t offset) const {
    return ByteReader(frames.subspan(static_cast<size_t>(offset))).block();
  }
};

// Runs the instructions of `fde` up to `address`. False if they are damaged, or remember more
// than 8 states at once (compilers remember one).
bool decode_rules(const Region& frames, const Fde& fde, uint64_t address, FrameRules& rules);

}  // namespace sonde::unwind
