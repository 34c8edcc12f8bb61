#include "record/outside/thread_ledger.h"

#include <algorithm>

#include "base/units.h"

namespace sonde {

ThreadLedger::Remainder ThreadLedger::settle(int64_t cpu_ns, int64_t kernel_ns, bool last) {
  // The kernel's figure is an estimate from its ticks, and strays by a few of them.
  constexpr int64_t kKernelLagNs = 40 * kMillisecond;
  const int64_t open_ns = std::max<int64_t>(cpu_ns - accounted_ns_ - (last ? 0 : period_ns_), 0);
  Remainder remainder;
  remainder.kernel_ns = std::clamp<int64_t>(kernel_ns - accounted_kernel_ns_, 0, open_ns);
  remainder.not_sampled_ns =
      std::max<int64_t>(open_ns - remainder.kernel_ns - (last ? 0 : kKernelLagNs), 0);
  accounted_kernel_ns_ += remainder.kernel_ns;
  accounted_ns_ += remainder.kernel_ns + remainder.not_sampled_ns;
  return remainder;
}

}  // namespace sonde
