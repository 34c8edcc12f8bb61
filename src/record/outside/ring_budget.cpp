#include "record/outside/ring_budget.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "base/units.h"
#include "record/procfs.h"

namespace sonde {
namespace {

size_t online_cpus() { return static_cast<size_t>(sysconf(_SC_NPROCESSORS_ONLN)); }

rlim_t lock_limit_bytes() {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  return limit.rlim_cur;
}

}  // namespace

size_t lockable_bytes() {
  constexpr size_t kMostBytes = size_t{128} << 20;
  if (geteuid() == 0 || lock_limit_bytes() >= kMostBytes) return kMostBytes;
  // The kernel grants this much for each CPU before it counts against the limit.
  const auto granted_kb = procfs::kernel_setting("perf_event_mlock_kb").value_or(0);
  return std::min(kMostBytes,
                  lock_limit_bytes() + static_cast<size_t>(granted_kb) * 1024 * online_cpus());
}

size_t next_ring_bytes(size_t free_bytes, bool main_thread) {
  constexpr size_t kLargestRingBytes = size_t{4} << 20;
  // Most programs have one busy thread, or one for each CPU.
  const size_t parts = main_thread ? 4 : std::max<size_t>(8, online_cpus());
  return std::clamp(std::bit_floor(free_bytes / parts), kSmallestRingBytes, kLargestRingBytes);
}

RingSize fit_stack_copy(size_t data_bytes, int64_t period_ns) {
  constexpr int64_t kHeldNs = 32 * kMillisecond;
  constexpr size_t kShortestCopyBytes = 512;
  const auto held_samples = static_cast<size_t>(std::max<int64_t>(kHeldNs / period_ns, 8));
  const size_t copy_bytes = data_bytes / held_samples / 8 * 8;
  return {data_bytes, static_cast<uint32_t>(std::clamp<size_t>(copy_bytes, kShortestCopyBytes,
                                                               kLongestStackCopyBytes))};
}

std::string describe_lock_limit() {
  const rlim_t limit = lock_limit_bytes();
  return "Locked memory (`ulimit -l` is " +
         (limit == RLIM_INFINITY ? "unlimited" : std::to_string(limit / 1024)) +
         ") left only small buffers for a process sampled from outside, so deep stacks are cut "
         "sooner and samples may be lost. Raise that limit, or lower the sampling rate.";
}

}  // namespace sonde
