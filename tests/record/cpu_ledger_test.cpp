#include "record/cpu_ledger.h"

#include <gtest/gtest.h>

#include "base/units.h"

namespace sonde {
namespace {

using Share = CpuLedger::Share;
constexpr int64_t kMs = kMillisecond;

TEST(CpuLedger, GivesPeriodsWithoutASampleToTheKernel) {
  CpuLedger ledger(kMs, true, {5 * kMs, 0});
  EXPECT_EQ(ledger.perf_sample(), (Share{kMs, 0}));
  EXPECT_EQ(ledger.kernel_tick({9 * kMs + 400, 4 * kMs}), (Share{3 * kMs, 0}));
  EXPECT_EQ(ledger.kernel_tick({9 * kMs + 900, 8 * kMs}), Share{});
  EXPECT_EQ(ledger.close({11 * kMs + 700, 8 * kMs}), (Share{2 * kMs, 700}));
}

TEST(CpuLedger, DoesNotBlameTheKernelForMoreThanItsTicksBearOut) {
  CpuLedger ledger(kMs, true, {});
  EXPECT_EQ(ledger.kernel_tick({1000 * kMs, 4 * kMs}), (Share{28 * kMs, 972 * kMs}));
}

TEST(CpuLedger, ForgetsTimeThatAHypervisorTook) {
  CpuLedger ledger(kMs, true, {});
  for (int i = 0; i < 100; ++i) ledger.perf_sample();
  EXPECT_EQ(ledger.kernel_tick({90 * kMs, 4 * kMs}), Share{});
  EXPECT_EQ(ledger.kernel_tick({94 * kMs, 8 * kMs}), (Share{4 * kMs, 0}));
}

TEST(CpuLedger, WeighsATickByTheCpuTimeSinceTheLast) {
  CpuLedger ledger(kMs, false, {});
  EXPECT_EQ(ledger.user_tick({4 * kMs + 1, 0}), (Share{4 * kMs + 1, 0}));
  EXPECT_EQ(ledger.kernel_tick({304 * kMs + 1, 300 * kMs}), (Share{300 * kMs, 0}));
  EXPECT_EQ(ledger.user_tick({804 * kMs + 1, 300 * kMs}), (Share{100 * kMs, 400 * kMs}));
  EXPECT_EQ(ledger.close({806 * kMs + 1, 300 * kMs}), (Share{0, 2 * kMs}));
}

}  // namespace
}  // namespace sonde
