#include "record/tick_clock.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include "base/units.h"
#include "channel/clock.h"
#include "channel/records.h"

namespace sonde {
namespace {

void expect_agreement_with_system_clock(bool use_counter) {
  TickClock clock(use_counter);
  for (int round = 0; round < 20; ++round) {
    const int64_t before_ns = channel::monotonic_ns();
    const uint64_t stamp = make_stamp(channel::read_ticks(use_counter), channel::Kind::kEnd, 5);
    const int64_t after_ns = channel::monotonic_ns();
    usleep(5000);
    clock.update();
    EXPECT_GE(clock.to_ns(stamp), before_ns - 5 * kMicrosecond);
    EXPECT_LE(clock.to_ns(stamp), after_ns + 5 * kMicrosecond);
  }
}

TEST(TickClock, AgreesWithTheSystemClock) { expect_agreement_with_system_clock(false); }

TEST(TickClock, ConvertsTheCounter) {
  if (!counter_is_reliable()) GTEST_SKIP() << "the kernel does not keep time by the counter here";
  expect_agreement_with_system_clock(true);
}

TEST(RingTime, NeverGoesBackOrPastThePresent) {
  const TickClock clock(false);
  const int64_t start_ns = channel::monotonic_ns();
  const auto at = [start_ns](int64_t offset_ns) { return uint64_t(start_ns + offset_ns) << 8; };
  RingTime time(clock, start_ns);
  time.set_now(start_ns + 100);
  EXPECT_EQ(time.next(at(50)), start_ns + 50);
  EXPECT_EQ(time.next(at(20)), start_ns + 50);
  EXPECT_EQ(time.next(at(5000)), start_ns + 100);
}

}  // namespace
}  // namespace sonde
