// Shares signals with the program, which must not be able to tell.
//
// The sample signal stays unblocked and keeps our handler, whatever the program asks: left pending,
// it would interrupt each `ppoll` that takes a mask, and turn up in `sigtimedwait`. The signals of
// a crash have our handler for as long as the program leaves them fatal. Hooks report back the
// masks and handlers that the program set, and a signal that is not ours gets what those say.
#pragma once

#include <ucontext.h>

#include <csignal>
#include <cstdint>

namespace sonde::runtime {

// A mask as the kernel holds it: bit 0 is signal 1.
using SignalBits = uint64_t;

constexpr SignalBits bit_of(int signal) { return SignalBits{1} << ((signal - 1) & 63); }
inline SignalBits& bits_of(sigset_t& set) { return set.__val[0]; }
inline SignalBits bits_of(const sigset_t& set) { return set.__val[0]; }

// Changes the real mask, and returns the old one.
SignalBits change_real_mask(int how, SignalBits bits) noexcept;

class BlockSignals {
 public:
  BlockSignals() : before_(change_real_mask(SIG_BLOCK, ~SignalBits{0})) {}
  BlockSignals(const BlockSignals&) = delete;
  BlockSignals& operator=(const BlockSignals&) = delete;
  ~BlockSignals() { change_real_mask(SIG_SETMASK, before_); }

 private:
  SignalBits before_;
};

// Whether the program believes that the sample signal is blocked in a thread.
struct ProgramMask {
  bool blocked;
  SignalBits others;  // What it blocked along with it.

  // A mask also changes behind our hooks: by a handler's return, `siglongjmp` or a raw system
  // call. If any of the others has come unblocked, the belief is taken to have gone with it.
  bool holds(SignalBits real) const { return blocked && (real & others) == others; }
};

extern __thread ProgramMask program_mask;

// Installs our handlers, and keeps those that were there as the program's.
void take_over_signals() noexcept;
void resolve_mask_functions() noexcept;

// Unblocks the sample signal in the calling thread, and notes that the program had it blocked.
void adopt_signal_mask() noexcept;

// From the handler, for a sample signal that is not ours. If the program has it blocked, makes it
// truly so and pending again, and returns true.
bool defer_if_blocked(const siginfo_t& info, ucontext_t& context) noexcept;

// While this lives, the sample signal is blocked or ignored if the program believes so, and a new
// program inherits that.
class ProgramSignalState {
 public:
  ProgramSignalState();
  ProgramSignalState(const ProgramSignalState&) = delete;
  ProgramSignalState& operator=(const ProgramSignalState&) = delete;
  ~ProgramSignalState();

 private:
  bool blocked_ = false;
  bool ignored_ = false;
};

}  // namespace sonde::runtime
