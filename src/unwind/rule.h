// What a walk needs to know about one address, in eight bytes.
//
// Nearly every frame can be left knowing only pc, sp and fp, so a rule says nothing about the other
// registers. The rare frame that needs them is marked kFull.
#pragma once

#include <cstdint>

#include "unwind/frame_rules.h"

namespace sonde::unwind {

struct Rule {
  enum class Kind : uint8_t {
    kNone,          // Not yet known.
    kFromSp,        // The CFA is sp + `cfa_offset`.
    kFromFp,        // The CFA is fp + `cfa_offset`.
    kRealigned,     // The CFA is saved at fp + `cfa_offset`, and the caller's fp at fp.
    kFull,          // Takes the whole of the frame's rules.
    kSignalReturn,  // The signal trampoline: the kernel's signal frame is at sp.
    kRoot,          // Has no caller.
    kFiberExit,     // A root whose return address was planted, so no call precedes it.
    kNoTable,       // The caller has to be guessed.
  };

  Kind kind;
  int16_t fp_offset;  // Where the caller's fp is saved, from the CFA. Zero if it is still in fp.
  int32_t cfa_offset;

  bool operator==(const Rule&) const = default;
};

// The short form of `rules`, which are those at `address`.
Rule shorten_rules(const FrameRules& rules, uint64_t address);

}  // namespace sonde::unwind
