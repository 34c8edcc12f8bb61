// The slow way from a frame to its caller, which follows any rule and recovers every register.
#pragma once

#include "unwind/arch.h"
#include "unwind/frame_rules.h"
#include "unwind/word_reader.h"

namespace sonde::unwind {

// Replaces `registers` with the caller's. False if its pc or sp cannot be found.
bool apply_rules(const FrameRules& rules, WordReader read, Registers& registers);

// Reads the registers of the code that a signal interrupted, given sp at the signal trampoline.
bool read_signal_frame(uint64_t sp, WordReader read, Registers& registers);

}  // namespace sonde::unwind
