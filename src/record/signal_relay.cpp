#include "record/signal_relay.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ctime>
#include <initializer_list>
#include <utility>

#include "base/error.h"

namespace sonde {
namespace {

constexpr std::initializer_list<int> kRelayed{SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                              SIGUSR2, SIGALRM, SIGTSTP, SIGCONT, SIGWINCH};
// These would stop or end sonde for what the program, or a full disk, did.
constexpr std::initializer_list<int> kHeldBack{SIGTTIN, SIGTTOU, SIGPIPE, SIGXFSZ};

sigset_t set_of(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

bool take_pending(int signal) {
  const sigset_t set = set_of({signal});
  constexpr timespec kNow{};
  return sigtimedwait(&set, nullptr, &kNow) == signal;
}

// Stopping and continuing each cancel the other where it is still pending, as in the witness.
bool is_overtaken(int signal) {
  sigset_t pending;
  sigpending(&pending);
  return (signal == SIGCONT && sigismember(&pending, SIGTSTP) == 1) ||
         (signal == SIGTSTP && sigismember(&pending, SIGCONT) == 1);
}

// Answers, for each signal number that it reads, whether that signal has come to it.
[[noreturn]] void run_witness(int socket) {
  prctl(PR_SET_NAME, "signal-witness");
  dup2(socket, STDIN_FILENO);
  closefrom(STDIN_FILENO + 1);
  for (char signal = 0; read(STDIN_FILENO, &signal, 1) == 1;) {
    const char answer = take_pending(signal) ? 1 : 0;
    if (write(STDIN_FILENO, &answer, 1) != 1) break;
  }
  _exit(0);
}

}  // namespace

SignalRelay::SignalRelay() {
  sigset_t watched = set_of(kRelayed);
  sigaddset(&watched, SIGCHLD);
  const sigset_t held = set_of(kHeldBack);
  pthread_sigmask(SIG_BLOCK, &watched, &original_mask_);
  pthread_sigmask(SIG_BLOCK, &held, nullptr);
  // If it were ignored, the kernel would discard the program's exit status.
  const struct sigaction standard{};
  sigaction(SIGCHLD, &standard, &original_child_action_);

  signals_ = UniqueFd(signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK));
  std::array<int, 2> ends{};
  if (!signals_ || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw system_error("cannot watch for signals");
  }
  witness_ = UniqueFd(ends[0]);
  const UniqueFd other_end(ends[1]);
  witness_pid_ = fork();
  if (witness_pid_ < 0) throw system_error("cannot start a process");
  if (witness_pid_ == 0) run_witness(other_end.get());
}

// Signals that came too late to matter are dropped, and later ones act as usual.
SignalRelay::~SignalRelay() {
  kill(witness_pid_, SIGKILL);
  waitpid(witness_pid_, nullptr, 0);
  for (const int signal : kRelayed) take_pending(signal);
  sigset_t mask = set_of(kHeldBack);
  sigorset(&mask, &mask, &original_mask_);
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
}

void SignalRelay::restore_for_program() const {
  sigaction(SIGCHLD, &original_child_action_, nullptr);
  pthread_sigmask(SIG_SETMASK, &original_mask_, nullptr);
}

std::optional<int> SignalRelay::relay(int program) {
  std::optional<int> ending;
  for (signalfd_siginfo info{}; read(fd(), &info, sizeof info) == sizeof info;) {
    const auto signal = static_cast<int>(info.ssi_signo);
    if (signal == SIGCHLD) continue;
    const bool program_has_it = group_got(signal) && getpgid(program) == getpgrp();
    // What the program sends to its parent is not for itself.
    const bool is_from_program = info.ssi_code <= 0 && std::cmp_equal(info.ssi_pid, program);
    if (!program_has_it && !is_from_program && !is_overtaken(signal)) kill(program, signal);

    if (signal == SIGTSTP || signal == SIGCONT) saw_stop_key_ = signal == SIGTSTP;
    if (!is_from_program &&
        (signal == SIGTERM || (signal == SIGINT && info.ssi_code != SI_KERNEL))) {
      ending = signal;
    }
  }
  return ending;
}

// Someone who stops the program alone with SIGSTOP, as a debugger does, will not think to continue
// sonde. So sonde follows only the stops of job control.
std::optional<int> SignalRelay::job_stop(int program) {
  siginfo_t info{};
  if (waitid(P_PID, program, &info, WSTOPPED | WNOHANG | WNOWAIT) != 0 || info.si_pid == 0) {
    return std::nullopt;
  }
  const int signal = info.si_status;
  const bool wants_terminal = (signal == SIGTTIN || signal == SIGTTOU) && take_pending(signal);
  if (!std::exchange(saw_stop_key_, false) && !wants_terminal && signal != SIGTSTP)
    return std::nullopt;
  return signal;
}

void SignalRelay::stop_with(int signal) {
  const sigset_t set = set_of({signal});
  raise(signal);
  pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
}

bool SignalRelay::group_got(int signal) {
  // The kernel signals a group's members one by one, and `timeout` signals its child and then the
  // group, so allow a moment.
  constexpr timespec kMoment{.tv_nsec = 2'000'000};
  nanosleep(&kMoment, nullptr);
  char byte = static_cast<char>(signal);
  pollfd answer{.fd = witness_.get(), .events = POLLIN};
  if (send(answer.fd, &byte, 1, MSG_NOSIGNAL) != 1 || poll(&answer, 1, 1000) != 1 ||
      read(answer.fd, &byte, 1) != 1) {
    witness_.reset();  // A late answer would be taken for the next one.
    return false;
  }
  if (byte != 0) take_pending(signal);  // The group's copy, where ours came first.
  return byte != 0;
}

}  // namespace sonde
