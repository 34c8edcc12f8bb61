// Makes sonde, the program's parent, transparent to signals and job control.
//
// Both are in one process group, so the program keeps the terminal, and gets the terminal's
// signals, and any sent to the group, by itself. A signal sent to sonde alone is passed on. The two
// cases look the same to sonde, so a third process in the group does nothing but witness them.
#pragma once

#include <array>
#include <csignal>
#include <optional>

#include "base/file.h"

namespace sonde {

class SignalRelay {
 public:
  // Blocks the signals in this thread, so make it before any other thread.
  SignalRelay();
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay();

  // Readable when a signal has come, or the program has changed state.
  int fd() const { return signals_.get(); }

  // In the child, before `exec`: undoes our changes.
  void restore_for_program() const;

  // Passes on the waiting signals. Returns one that asks sonde to end, if there was one. Ctrl-C is
  // not such a signal: an interactive program lives on, and so does its recording.
  std::optional<int> relay(int program);

  // Whether job control has stopped the program, and with which signal.
  std::optional<int> job_stop(int program);
  // Stops sonde likewise, so that the shell sees the job stop. Returns once it is continued.
  void stop_with(int signal);

 private:
  bool group_got(int signal);

  sigset_t original_mask_{};
  struct sigaction original_child_action_{};
  UniqueFd signals_;
  UniqueFd witness_;
  int witness_pid_ = -1;
  bool saw_stop_key_ = false;
};

}  // namespace sonde
