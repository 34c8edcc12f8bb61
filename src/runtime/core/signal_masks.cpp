// Hooks for the calls that set a signal mask, or wait for a blocked signal. See signals.h.

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/core/hook.h"
#include "runtime/core/process.h"
#include "runtime/core/sampler.h"
#include "runtime/core/signals.h"

namespace sonde::runtime {

__thread ProgramMask program_mask;

namespace {

constexpr SignalBits kSampleBit = bit_of(kSampleSignal);
// Bits that the kernel or the C library (for its two own signals) removes from any mask.
constexpr SignalBits kUnblockable = bit_of(SIGKILL) | bit_of(SIGSTOP) | bit_of(32) | bit_of(33);

using MaskFunction = int(int, const sigset_t*, sigset_t*);
Next<MaskFunction> next_sigprocmask("sigprocmask");
Next<MaskFunction> next_pthread_sigmask("pthread_sigmask");
Next<int(const sigset_t*, siginfo_t*, const timespec*)> next_sigtimedwait("sigtimedwait");
Next<int(const sigset_t*, int*)> next_sigwait("sigwait");

bool is_sampling() {
  return process.started && process.settings.sampler != channel::Sampler::kNone;
}

ProgramMask belief_for(SignalBits mask) {
  return {(mask & kSampleBit) != 0, mask & ~(kSampleBit | kUnblockable)};
}

int change_mask(Next<MaskFunction>& next, int how, const sigset_t* set, sigset_t* old) {
  const bool asks_for_ours = set != nullptr && (bits_of(*set) & kSampleBit) != 0;
  const bool is_valid =
      set == nullptr || how == SIG_BLOCK || how == SIG_UNBLOCK || how == SIG_SETMASK;
  if ((!program_mask.blocked && !asks_for_ours) || !is_valid || !is_sampling()) {
    return next(how, set, old);
  }

  SignalBits before = change_real_mask(SIG_BLOCK, 0);
  if (program_mask.holds(before)) before |= kSampleBit;
  sigset_t filtered;
  if (set != nullptr && is_own_process()) {
    SignalBits after = bits_of(*set);
    if (how == SIG_BLOCK) after |= before;
    if (how == SIG_UNBLOCK) after = before & ~after;
    // First, since a deferred signal arrives as soon as the real mask lets it.
    program_mask = belief_for(after);
    filtered = *set;
    if (how != SIG_UNBLOCK) bits_of(filtered) &= ~kSampleBit;
    set = &filtered;
  }
  const int result = next(how, set, old);
  if (result == 0 && old != nullptr) bits_of(*old) = before;
  return result;
}

// Signals of ours can be pending only behind a deferred one. Once the program has taken that,
// sampling resumes.
int wait_for_signal(const sigset_t* set, siginfo_t* info, const timespec* timeout) {
  if (!is_sampling() || (bits_of(*set) & kSampleBit) == 0) {
    return next_sigtimedwait(set, info, timeout);
  }
  siginfo_t taken{};
  int result = 0;
  do {
    result = next_sigtimedwait(set, &taken, timeout);
  } while (result == kSampleSignal && is_sample_signal(taken));
  if (result > 0 && info != nullptr) *info = taken;
  if (result == kSampleSignal) adopt_signal_mask();
  return result;
}

}  // namespace

SignalBits change_real_mask(int how, SignalBits bits) noexcept {
  SignalBits before = 0;
  syscall(SYS_rt_sigprocmask, how, &bits, &before, sizeof bits);
  return before;
}

void resolve_mask_functions() noexcept {
  next_sigprocmask.resolve();
  next_pthread_sigmask.resolve();
}

void adopt_signal_mask() noexcept {
  const SignalBits mask = change_real_mask(SIG_BLOCK, 0);
  if (!is_sampling() || (mask & kSampleBit) == 0) return;
  program_mask = belief_for(mask);
  change_real_mask(SIG_UNBLOCK, kSampleBit);
}

bool defer_if_blocked(const siginfo_t& info, ucontext_t& context) noexcept {
  SignalBits& mask = bits_of(context.uc_sigmask);
  // If it is truly blocked and came all the same, a call such as `sigsuspend` let it in.
  if ((mask & kSampleBit) != 0 || !program_mask.holds(mask)) return false;
  mask |= kSampleBit;
  if (info.si_code == SI_TKILL) {
    syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), kSampleSignal, &info);
  } else if (syscall(SYS_rt_sigqueueinfo, getpid(), kSampleSignal, &info) != 0) {
    kill(getpid(), kSampleSignal);  // Only the main thread may pass on a sender's details.
  }
  return true;
}

SONDE_HOOK int sigprocmask(int how, const sigset_t* set, sigset_t* old) noexcept {
  return change_mask(next_sigprocmask, how, set, old);
}

SONDE_HOOK int pthread_sigmask(int how, const sigset_t* set, sigset_t* old) noexcept {
  return change_mask(next_pthread_sigmask, how, set, old);
}

SONDE_HOOK int sigtimedwait(const sigset_t* set, siginfo_t* info, const timespec* timeout) {
  return wait_for_signal(set, info, timeout);
}

SONDE_HOOK int sigwaitinfo(const sigset_t* set, siginfo_t* info) {
  return wait_for_signal(set, info, nullptr);
}

SONDE_HOOK int sigwait(const sigset_t* set, int* signal) {
  if (!is_sampling() || (bits_of(*set) & kSampleBit) == 0) return next_sigwait(set, signal);
  const KeepErrno keep;
  const auto result = static_cast<int>(TEMP_FAILURE_RETRY(wait_for_signal(set, nullptr, nullptr)));
  if (result < 0) return errno;
  *signal = result;
  return 0;
}

}  // namespace sonde::runtime
