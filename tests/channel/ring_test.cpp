#include "channel/ring.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <thread>
#include <vector>

namespace sonde::channel {
namespace {

// A record here is its size, and then copies of its number.
struct TestRing {
  explicit TestRing(size_t size) : words(size), reader(control, words) {
    writer.open(control, words);
  }

  bool write(uint64_t size) {
    if (writer.reserve(size) == nullptr && !writer.make_room(size)) return false;
    uint64_t* record = writer.reserve(size);
    record[0] = size;
    std::fill_n(record + 1, size - 1, written++);
    writer.commit(size);
    return true;
  }

  // Whether every record was the next one, and whole.
  bool read() {
    return reader.read_until(reader.written(), [this](std::span<const uint64_t> run) -> size_t {
      if (run[0] > run.size()) return 0;
      const auto body = run.subspan(1, run[0] - 1);
      const uint64_t expected = taken++;
      return std::ranges::all_of(body, [=](uint64_t word) { return word == expected; }) ? run[0]
                                                                                        : 0;
    });
  }

  RingControl control{};
  std::vector<uint64_t> words;
  RingWriter writer{};
  RingReader reader;
  uint64_t written = 0;
  uint64_t taken = 0;
};

RC_GTEST_PROP(Ring, DeliversEveryRecordInOrder, (const std::vector<uint8_t>& steps)) {
  TestRing ring(64);
  for (const uint8_t step : steps) {
    const uint64_t size = step % 32 + 1;
    if (step >= 200 || !ring.write(size)) {
      RC_ASSERT(ring.read());
      RC_ASSERT(ring.write(size));
    }
  }
  RC_ASSERT(ring.read());
  RC_ASSERT(ring.taken == ring.written);
}

RC_GTEST_PROP(Ring, RecoversFromAScribbledPosition, (uint64_t scribble)) {
  TestRing ring(64);
  ring.control.written = scribble;
  ring.read();
  ring.control.read = 0;
  RC_ASSERT(ring.write(4));
  ring.read();
  ring.taken = ring.written;
  RC_ASSERT(ring.write(4));
  RC_ASSERT(ring.read());
  RC_ASSERT(ring.taken == ring.written);
}

TEST(Ring, HasNoRoomWhileItIsZeroBytes) { EXPECT_EQ(RingWriter{}.reserve(1), nullptr); }

TEST(Ring, ASlowWriterStaysInTheFirstPages) {
  TestRing ring(16 * RingWriter::kStrideWords);
  for (size_t i = 0; i < ring.words.size(); ++i) {
    if (ring.writer.reserve(3) == nullptr) ring.writer.rewind();
    ASSERT_TRUE(ring.write(3) && ring.read());
  }
  EXPECT_EQ(ring.words[2 * RingWriter::kStrideWords], 0U);
}

TEST(Ring, WorksBetweenTwoThreads) {
  constexpr uint64_t kRecords = 200'000;
  TestRing ring(4096);
  const std::jthread writer([&ring] {
    for (uint64_t i = 0; i < kRecords; ++i) {
      while (!ring.write(i % 7 + 2)) std::this_thread::yield();
    }
  });
  while (ring.taken < kRecords) {
    ASSERT_TRUE(ring.read());
    std::this_thread::yield();
  }
}

}  // namespace
}  // namespace sonde::channel
