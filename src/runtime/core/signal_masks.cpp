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

bool waits_for_ours(const sigset_t& set) {
  return (bits_of(set) & open_signals() & kSampleBit) != 0;
}

// Notes that the program wants this mask, and returns the one to give it. The note comes first,
// since a deferred signal arrives as soon as the real mask lets it.
SignalBits believe(SignalBits mask) {
  const SignalBits hidden = mask & open_signals();
  program_mask = {hidden, mask & ~(hidden | kUnblockable)};
  return mask & ~hidden;
}

int change_mask(Next<MaskFunction>& next, int how, const sigset_t* set, sigset_t* old) {
  const bool names_open_signal = set != nullptr && (bits_of(*set) & open_signals()) != 0;
  const bool is_valid =
      set == nullptr || how == SIG_BLOCK || how == SIG_UNBLOCK || how == SIG_SETMASK;
  if ((program_mask.hidden == 0 && !names_open_signal) || !is_valid) return next(how, set, old);

  SignalBits before = change_real_mask(SIG_BLOCK, 0);
  before |= program_mask.hidden_in(before);
  sigset_t real;
  if (set != nullptr && is_own_process()) {
    SignalBits after = bits_of(*set);
    if (how == SIG_BLOCK) after |= before;
    if (how == SIG_UNBLOCK) after = before & ~after;
    real = *set;
    bits_of(real) = believe(after);
    set = &real;
    how = SIG_SETMASK;
  }
  const int result = next(how, set, old);
  if (result == 0 && old != nullptr) bits_of(*old) = before;
  return result;
}

// Signals of ours can be pending only behind a deferred one. Once the program has taken that,
// sampling resumes.
int wait_for_signal(const sigset_t* set, siginfo_t* info, const timespec* timeout) {
  if (!waits_for_ours(*set)) {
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
  const SignalBits real = change_real_mask(SIG_BLOCK, 0);
  if ((real & open_signals()) == 0) return;
  change_real_mask(SIG_SETMASK, believe(real | program_mask.hidden_in(real)));
}

bool defer_if_blocked(const siginfo_t& info, ucontext_t& context) noexcept {
  const int signal = info.si_signo;
  SignalBits& mask = bits_of(context.uc_sigmask);
  // If it is truly blocked and came all the same, a call such as `sigsuspend` let it in.
  if ((program_mask.hidden_in(mask) & ~mask & bit_of(signal)) == 0) return false;
  mask |= bit_of(signal);
  if (info.si_code == SI_TKILL) {
    syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), signal, &info);
  } else if (syscall(SYS_rt_sigqueueinfo, getpid(), signal, &info) != 0) {
    kill(getpid(), signal);  // Only the main thread may pass on a sender's details.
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
  if (!waits_for_ours(*set)) return next_sigwait(set, signal);
  const KeepErrno keep;
  const auto result = static_cast<int>(TEMP_FAILURE_RETRY(wait_for_signal(set, nullptr, nullptr)));
  if (result < 0) return errno;
  *signal = result;
  return 0;
}

}  // namespace sonde::runtime
