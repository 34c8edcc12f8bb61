#pragma once

#include <linux/perf_event.h>

#include <csignal>
#include <cstdint>

namespace sonde::channel {

// Both are ignored by default, so they are harmless to a program that resets its handlers or has
// none. The spare is for programs that block the first and wait for it, as PostgreSQL does.
constexpr int kFirstSignal = SIGURG;
constexpr int kSpareSignal = SIGWINCH;

// A disabled event that overflows once in each period of a thread's CPU time, unless the thread
// is in the kernel then.
perf_event_attr sampling_event(int64_t period_ns) noexcept;

bool has_seccomp_filter() noexcept;

// Opens the event on one thread (0 for the caller). Returns its descriptor, or -1 with `errno`.
int open_event(const perf_event_attr& event, int tid) noexcept;

}  // namespace sonde::channel
