// Shares signals with the program, which must not be able to tell.
//
// Some signals stay unblocked, whatever the program asks. Left pending, the sample signal would
// interrupt each `ppoll` that takes a mask, and turn up in `sigtimedwait`; and a fault that is
// blocked kills without running any handler. The sample signal always has our handler, and the
// signals of a crash have it for as long as the program leaves them fatal. Hooks report back the
// masks and handlers that the program set, and a signal that is not ours gets what those say.
//
// A program that has the sample signal blocked and really gets it needs it to stay pending, and our
// samples would queue up with it. So sampling then moves to a spare signal, thread by thread.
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

// The one that samples the calling thread.
int sample_signal() noexcept;
// For a thread that has no sampler yet.
void choose_sample_signal() noexcept;

// The signals to keep unblocked: the sample signal, and faults that the program has left fatal.
SignalBits open_signals() noexcept;

// What the program believes of a thread's mask.
struct ProgramMask {
  SignalBits hidden;  // It has blocked these, and they are really open.
  SignalBits others;  // What it blocked along with them.

  // A mask also changes behind our hooks: by a handler's return, `siglongjmp` or a raw system
  // call. If any of the others has come unblocked, the hidden ones are taken to have gone with it.
  SignalBits hidden_in(SignalBits real) const { return (real & others) == others ? hidden : 0; }
};

extern __thread ProgramMask program_mask;

// Installs our handlers, and keeps those that were there as the program's.
void take_over_signals() noexcept;
// Likewise for the spare signal, which threads then move to. Every signal must be blocked.
void take_over_spare_signal() noexcept;
bool is_spare_signal_taken() noexcept;
void resolve_mask_functions() noexcept;

// Unblocks the open signals in the calling thread, and notes which the program had blocked.
void adopt_signal_mask() noexcept;

// From the handler, after a sample.
void follow_to_spare_signal(ucontext_t& context) noexcept;

// From the handler, for a signal that was sent to the program. If the program has it blocked,
// makes it truly so and pending again, and returns true.
bool defer_if_blocked(const siginfo_t& info, ucontext_t& context) noexcept;

// While this lives, signals are blocked or ignored as the program believes, and a new program
// inherits that.
class ProgramSignalState {
 public:
  ProgramSignalState();
  ProgramSignalState(const ProgramSignalState&) = delete;
  ProgramSignalState& operator=(const ProgramSignalState&) = delete;
  ~ProgramSignalState();

 private:
  SignalBits blocked_ = 0;
  SignalBits ignored_ = 0;
};

}  // namespace sonde::runtime
