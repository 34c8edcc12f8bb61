#include "channel/sampling_event.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace sonde::channel {

perf_event_attr sampling_event(int64_t period_ns) noexcept {
  perf_event_attr event{};
  event.size = sizeof event;
  event.type = PERF_TYPE_SOFTWARE;
  event.config = PERF_COUNT_SW_TASK_CLOCK;
  event.sample_period = static_cast<uint64_t>(period_ns);
  event.disabled = 1;
  // Ordinary users may not sample the kernel, and a signal from there would interrupt system calls.
  event.exclude_kernel = 1;
  event.exclude_hv = 1;
  // The next program may have no handler for our signal.
  event.remove_on_exec = 1;
  return event;
}

bool has_seccomp_filter() noexcept { return prctl(PR_GET_SECCOMP) > 0; }

int open_event(const perf_event_attr& event, int tid) noexcept {
  return static_cast<int>(syscall(SYS_perf_event_open, &event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC));
}

}  // namespace sonde::channel
