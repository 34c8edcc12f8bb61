#include "unwind/rule.h"

#include <dwarf.h>

#include <optional>
#include <utility>

namespace sonde::unwind {
namespace {

// Reads the operation "fp + offset".
std::optional<int32_t> read_offset_from_fp(ByteReader& reader) {
  if (reader.byte() != DW_OP_breg0 + kFp) return std::nullopt;
  const int64_t offset = reader.sleb();
  if (!reader.ok() || !std::in_range<int32_t>(offset)) return std::nullopt;
  return static_cast<int32_t>(offset);
}

// GCC's frame for a function that both realigns its stack and varies its size.
Rule shorten_realigned(const FrameRules& rules) {
  ByteReader cfa(rules.expression(rules.row.cfa.expression));
  ByteReader fp(rules.expression(rules.row.registers[kFp].operand));
  const auto cfa_offset = read_offset_from_fp(cfa);
  if (cfa_offset && cfa.byte() == DW_OP_deref && cfa.empty() && read_offset_from_fp(fp) == 0 &&
      fp.empty()) {
    return {Rule::Kind::kRealigned, 0, *cfa_offset};
  }
  return {Rule::Kind::kFull};
}

}  // namespace

Rule shorten_rules(const FrameRules& rules, uint64_t address) {
  using enum RegisterRule::Kind;
  constexpr Rule kFullRule{Rule::Kind::kFull};
  const auto& [cfa, registers] = rules.row;
  if (registers[kPc].kind == kUndefined) return {Rule::Kind::kRoot};
  if (rules.signal_frame || registers[kSp].kind != kUnchanged ||
      registers[kPc] != RegisterRule{kAtOffset, kReturnAddressFromCfa}) {
    return kFullRule;
  }

  const RegisterRule fp = registers[kFp];
  const bool computed = cfa.kind == CfaRule::Kind::kExpression;
  if (computed && fp.kind == kAtExpression) return shorten_realigned(rules);
  const bool fp_saved = fp.kind == kAtOffset && fp.operand < 0 && fp.operand >= INT16_MIN;
  if (!fp_saved && fp.kind != kUnchanged) return kFullRule;
  const auto fp_offset = static_cast<int16_t>(fp.operand);

  if (computed) {
    const auto offset = plt_cfa_offset(rules.expression(cfa.expression), address);
    return offset ? Rule{Rule::Kind::kFromSp, fp_offset, *offset} : kFullRule;
  }
  if (cfa.base == kSp) return {Rule::Kind::kFromSp, fp_offset, cfa.offset};
  if (cfa.base == kFp) return {Rule::Kind::kFromFp, fp_offset, cfa.offset};
  return kFullRule;
}

}  // namespace sonde::unwind
