// Finds the caller of code that has no unwind table: JIT code, Go, and hand-written stubs.
#pragma once

#include <cstdint>
#include <optional>

#include "unwind/address_space.h"

namespace sonde::unwind {

// How well a word on the stack would do as the return address of a function.
enum class ReturnEvidence : uint8_t { kNone, kFollowsOtherCall, kFollowsItsCall };

template <AddressSpace Space>
ReturnEvidence weigh_return_address(Space& space, uint64_t candidate, uint64_t callee_pc) {
  constexpr uint64_t kLongestFunctionBytes = 16 << 10;
  CodeBytes code;
  if (!space.may_be_code(candidate) || !space.read_code(candidate - code.size(), code)) {
    return ReturnEvidence::kNone;
  }
  if (const auto distance = direct_call_distance(code)) {
    return callee_pc - (candidate + *distance) < kLongestFunctionBytes
               ? ReturnEvidence::kFollowsItsCall
               : ReturnEvidence::kFollowsOtherCall;
  }
  return ends_with_indirect_call(code) ? ReturnEvidence::kFollowsItsCall : ReturnEvidence::kNone;
}

template <AddressSpace Space>
std::optional<Position> follow_frame_pointer(Space& space, const Position& frame) {
  Position caller{.sp = frame.fp - kFramePointerFromCfa};
  if (frame.fp < frame.sp || frame.fp % kWordBytes != 0 || !space.read_word(frame.fp, caller.fp) ||
      !space.read_word(caller.sp + kReturnAddressFromCfa, caller.pc) ||
      !space.may_be_code(caller.pc)) {
    return std::nullopt;
  }
  return caller;
}

// Interrupted code may have no frame: not yet, no longer, or never. Then fp is still the caller's,
// and following it would skip the caller, whose address is at or next to the top of the stack.
template <AddressSpace Space>
std::optional<Position> guess_caller_of_interrupted(Space& space, const Position& frame) {
  Position top{0, frame.sp + kWordBytes, frame.fp};
  Position second{0, top.sp + kWordBytes, frame.fp};
  space.read_word(frame.sp, top.pc);
  space.read_word(top.sp, second.pc);

  const ReturnEvidence for_top = weigh_return_address(space, top.pc, frame.pc);
  if (for_top == ReturnEvidence::kFollowsItsCall) return top;
  // A call through a wild pointer faults before anything else is pushed.
  if (for_top != ReturnEvidence::kNone && !space.may_be_code(frame.pc)) return top;

  const auto second_is_return = [&] {
    return weigh_return_address(space, second.pc, frame.pc) == ReturnEvidence::kFollowsItsCall;
  };
  if (top.pc == frame.fp && second_is_return()) return second;  // fp is pushed, and not yet set.
  if (const auto caller = follow_frame_pointer(space, frame)) return caller;
  if (for_top != ReturnEvidence::kNone) return top;
  if (second_is_return()) return second;  // One word aligns the stack, as in _init.
  return std::nullopt;
}

}  // namespace sonde::unwind
