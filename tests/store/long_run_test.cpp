#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/units.h"
#include "store/reader.h"
#include "store/writer.h"

namespace sonde {
namespace {

int64_t heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
}

struct WeightAndHeap final : EventSink {
  void consume(const TrackBatch& batch) override {
    for (const int64_t weight : batch.samples.weight) weight_ns += weight;
    if (++batches % 1024 == 0) peak_bytes = std::max(peak_bytes, heap_bytes());
  }
  int64_t weight_ns = 0;
  int64_t peak_bytes = 0;
  uint64_t batches = 0;
};

TEST(LongRun, EightHoursLeaveTheWriterAndTheReaderSmall) {
  constexpr int64_t kHour = 3600 * kSecond;
  constexpr int64_t kPeriodNs = 20 * kMillisecond;
  Catalog catalog;
  TraceInfo info;
  TrackBatch batch{.track = catalog.tracks.add({.process = catalog.processes.add({})})};
  const StackId stack = catalog.intern_stack(StackId::kEmpty, "main");
  UniqueFd file(memfd_create("trace", MFD_CLOEXEC));
  TraceWriter writer(file.get(), "trace", catalog, info);

  int64_t after_an_hour_bytes = 0;
  while (info.end_ns < 8 * kHour) {
    batch.clear();
    for (int i = 0; i < 20; ++i) batch.samples.push(info.end_ns += kPeriodNs, stack, kPeriodNs);
    writer.consume(batch);
    writer.flush();
    if (info.end_ns == kHour) after_an_hour_bytes = heap_bytes();
  }
  writer.finish();
  const int64_t at_end_bytes = heap_bytes();
  EXPECT_LE(at_end_bytes - after_an_hour_bytes, 64 << 10);

  WeightAndHeap sum;
  open_sonde(std::move(file), "trace")->replay(sum, {});
  EXPECT_EQ(sum.weight_ns, 8 * kHour);
  // The reader keeps each chunk's place and times. The samples would take 36 MB.
  EXPECT_LE(sum.peak_bytes - at_end_bytes, 16 << 20);
}

}  // namespace
}  // namespace sonde
