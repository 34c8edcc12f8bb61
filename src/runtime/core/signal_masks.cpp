// Hooks for the calls that set a signal mask, or wait for a blocked signal. See signals.h.

#include <pthread.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "channel/sampling_event.h"
#include "runtime/core/hook.h"
#include "runtime/core/process.h"
#include "runtime/core/sampler.h"
#include "runtime/core/signals.h"

namespace sonde::runtime {

__thread ProgramMask program_mask;

namespace {

using channel::kFirstSignal;
using channel::kSpareSignal;

// Bits that the kernel or the C library (for its two own signals) removes from any mask.
constexpr SignalBits kUnblockable = bit_of(SIGKILL) | bit_of(SIGSTOP) | bit_of(32) | bit_of(33);

using MaskFunction = int(int, const sigset_t*, sigset_t*);
Next<MaskFunction> next_sigprocmask("sigprocmask");
Next<MaskFunction> next_pthread_sigmask("pthread_sigmask");
Next<int(const sigset_t*, siginfo_t*, const timespec*)> next_sigtimedwait("sigtimedwait");
Next<int(const sigset_t*, int*)> next_sigwait("sigwait");
Next<int(int, const sigset_t*, int)> next_signalfd("signalfd");

__thread bool uses_spare_signal;

bool waits_for_ours(const sigset_t& set) {
  return (bits_of(set) & open_signals() & bit_of(sample_signal())) != 0;
}

// Notes that the program wants this mask, and returns the one to give it. The note comes first,
// since a deferred signal arrives as soon as the real mask lets it.
SignalBits believe(SignalBits mask) {
  const SignalBits hidden = mask & open_signals();
  program_mask = {hidden, mask & ~(hidden | kUnblockable)};
  return mask & ~hidden;
}

void send_again(const siginfo_t& info) {
  if (info.si_code == SI_TKILL) {
    syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), info.si_signo, &info);
  } else if (syscall(SYS_rt_sigqueueinfo, getpid(), info.si_signo, &info) != 0) {
    kill(getpid(), info.si_signo);  // Only the main thread may pass on a sender's details.
  }
}

// With every signal blocked. `mask` is the real one that the thread will go back to.
void move_to_spare_signal(SignalBits& mask) {
  if (uses_spare_signal || (open_signals() & bit_of(kFirstSignal)) == 0 || !is_own_process())
    return;
  take_over_spare_signal();
  uses_spare_signal = true;
  move_sampler_to_spare_signal();
  mask = believe(mask | program_mask.hidden_in(mask));

  // Samples that came meanwhile must not reach the program. A thread's own signals come out first.
  const SignalBits first = bit_of(kFirstSignal);
  constexpr timespec kNow{};
  for (siginfo_t info{}; syscall(SYS_rt_sigtimedwait, &first, &info, &kNow, sizeof first) > 0;) {
    if (!is_sample_signal(info)) return send_again(info);
  }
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
  } while (result == sample_signal() && is_sample_signal(taken));
  if (result > 0 && info != nullptr) *info = taken;
  if (result == sample_signal()) adopt_signal_mask();
  return result;
}

}  // namespace

SignalBits change_real_mask(int how, SignalBits bits) noexcept {
  SignalBits before = 0;
  syscall(SYS_rt_sigprocmask, how, &bits, &before, sizeof bits);
  return before;
}

int sample_signal() noexcept { return uses_spare_signal ? kSpareSignal : kFirstSignal; }

void resolve_mask_functions() noexcept {
  next_sigprocmask.resolve();
  next_pthread_sigmask.resolve();
}

void choose_sample_signal() noexcept { uses_spare_signal = is_spare_signal_taken(); }

void adopt_signal_mask() noexcept {
  const SignalBits real = change_real_mask(SIG_BLOCK, 0);
  if ((real & open_signals()) == 0 && program_mask.hidden == 0) return;
  change_real_mask(SIG_SETMASK, believe(real | program_mask.hidden_in(real)));
}

bool defer_if_blocked(const siginfo_t& info, ucontext_t& context) noexcept {
  const int signal = info.si_signo;
  SignalBits& mask = bits_of(context.uc_sigmask);
  // If it is truly blocked and came all the same, a call such as `sigsuspend` let it in.
  if ((program_mask.hidden_in(mask) & ~mask & bit_of(signal)) == 0) return false;
  if (signal == kFirstSignal) move_to_spare_signal(mask);
  mask |= bit_of(signal);
  send_again(info);
  return true;
}

void follow_to_spare_signal(ucontext_t& context) noexcept {
  if (is_spare_signal_taken()) move_to_spare_signal(bits_of(context.uc_sigmask));
}

// Moving now spares the program one interrupted call, when its signal first comes.
SONDE_HOOK int signalfd(int file, const sigset_t* set, int flags) noexcept {
  if ((bits_of(*set) & (bit_of(kFirstSignal) | bit_of(kSpareSignal))) == bit_of(kFirstSignal)) {
    const KeepErrno keep;
    SignalBits mask = change_real_mask(SIG_BLOCK, ~SignalBits{0});
    move_to_spare_signal(mask);
    change_real_mask(SIG_SETMASK, mask);
  }
  return next_signalfd(file, set, flags);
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
