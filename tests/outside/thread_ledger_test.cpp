#include "record/outside/thread_ledger.h"

#include <gtest/gtest.h>

#include "base/units.h"

namespace sonde {
namespace {

ThreadLedger::Remainder remainder_ms(int64_t kernel, int64_t not_sampled) {
  return {kernel * kMillisecond, not_sampled * kMillisecond};
}

TEST(ThreadLedger, GivesTheKernelOnlyWhatItsOwnFigureBearsOut) {
  ThreadLedger ledger(kMillisecond);
  for (int i = 0; i < 60; ++i) ledger.add_sample();
  EXPECT_EQ(ledger.settle(100 * kMillisecond, 30 * kMillisecond, true), remainder_ms(30, 10));
}

TEST(ThreadLedger, NeverCountsTheTimeOfASampleToCome) {
  ThreadLedger ledger(10 * kMillisecond);
  EXPECT_EQ(ledger.settle(9 * kMillisecond, 9 * kMillisecond, false), remainder_ms(0, 0));
  ledger.add_sample();
  EXPECT_EQ(ledger.settle(10 * kMillisecond, 9 * kMillisecond, true), remainder_ms(0, 0));
}

TEST(ThreadLedger, WaitsForTheKernelsFigureToCatchUp) {
  ThreadLedger ledger(kMillisecond);
  EXPECT_EQ(ledger.settle(19 * kMillisecond, 10 * kMillisecond, false), remainder_ms(10, 0));
  EXPECT_EQ(ledger.settle(20 * kMillisecond, 20 * kMillisecond, true), remainder_ms(10, 0));
}

}  // namespace
}  // namespace sonde
