#include "record/outside/sample_ring.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <ctime>
#include <utility>

#include "base/error.h"
#include "channel/sampling_event.h"
#include "unwind/byte_reader.h"

namespace sonde {
namespace {

using unwind::ByteReader;

perf_event_attr stack_copy_attributes(int64_t period_ns, uint32_t stack_copy_bytes) {
  perf_event_attr attributes = channel::sampling_event(period_ns);
  attributes.disabled = 0;
  attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;

  attributes.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attributes.sample_regs_user = unwind::kPerfRegisterMask;
  attributes.sample_stack_user = stack_copy_bytes;
  attributes.mmap = 1;
  attributes.mmap2 = 1;
  attributes.comm = 1;
  attributes.sample_id_all = 1;  // Every other record ends with its time.
  return attributes;
}

perf_event_mmap_page& control_page(const Mapping& mapping) {
  return *reinterpret_cast<perf_event_mmap_page*>(mapping.data());
}

std::string read_terminated(ByteReader& reader) {
  const auto rest = reader.rest();
  return {rest.begin(), std::ranges::find(rest, 0)};
}

SampleRing::Record parse_stack_sample(ByteReader& reader) {
  reader.fixed<int64_t>();  // The time.
  if (reader.fixed<uint64_t>() != PERF_SAMPLE_REGS_ABI_64) return {};
  const auto values = reader.fixed<std::array<uint64_t, unwind::kRegisterCount>>();
  const auto copy = reader.bytes(reader.fixed<uint64_t>());
  const auto filled_bytes = std::min<uint64_t>(reader.fixed<uint64_t>(), copy.size());
  return SampleRing::Sample{unwind::registers_of_perf(values), copy.first(filled_bytes)};
}

procfs::MapsEntry parse_mmap2(ByteReader& reader) {
  procfs::MapsEntry entry;
  reader.bytes(8);  // The process and thread.
  entry.start = reader.fixed<uint64_t>();
  entry.end = entry.start + reader.fixed<uint64_t>();
  entry.file_offset = reader.fixed<uint64_t>();
  reader.bytes(8);  // The device.
  entry.inode = reader.fixed<uint64_t>();
  reader.bytes(16);  // The inode's generation, the protection and the flags.
  entry.name = read_terminated(reader);
  return entry;
}

}  // namespace

SampleRing::SampleRing(UniqueFd fd, Mapping mapping, RingSize size)
    : fd_(std::move(fd)), mapping_(std::move(mapping)), size_(size) {}

std::variant<SampleRing, SampleRing::Failure> SampleRing::open(int tid, int64_t period_ns,
                                                               size_t ring_bytes) {
  // The user's other processes draw on the same allowance, so only trying tells what is left.
  for (; ring_bytes >= kSmallestRingBytes; ring_bytes /= 2) {
    const RingSize size = fit_stack_copy(ring_bytes, period_ns);
    UniqueFd fd(channel::open_event(stack_copy_attributes(period_ns, size.stack_copy_bytes), tid));
    if (!fd) return Failure{errno, false};
    try {
      Mapping mapping(fd.get(), getpagesize() + ring_bytes, Mapping::Access::kReadWrite);
      return SampleRing(std::move(fd), std::move(mapping), size);
    } catch (const Error&) {
      continue;
    }
  }
  return Failure{ENOMEM, true};
}

int64_t SampleRing::cpu_ns() const {
  int64_t count = 0;
  return ::read(fd(), &count, sizeof count) == sizeof count ? count : 0;
}

void SampleRing::stop() const { ioctl(fd(), PERF_EVENT_IOC_DISABLE, 0); }

std::optional<SampleRing::Entry> SampleRing::list_next() {
  const uint64_t position = listed_end_;
  if (position ==
      std::atomic_ref(control_page(mapping_).data_head).load(std::memory_order_acquire)) {
    return std::nullopt;
  }
  const auto header =
      ByteReader(bytes_at(position, sizeof(perf_event_header))).fixed<perf_event_header>();
  listed_end_ += header.size;
  const uint64_t time_position =
      header.type == PERF_RECORD_SAMPLE ? position + sizeof header : listed_end_ - sizeof(int64_t);
  return Entry{ByteReader(bytes_at(time_position, sizeof(int64_t))).fixed<int64_t>(), position};
}

SampleRing::Record SampleRing::read(uint64_t position) {
  const auto header =
      ByteReader(bytes_at(position, sizeof(perf_event_header))).fixed<perf_event_header>();
  ByteReader reader(bytes_at(position + sizeof header, header.size - sizeof header));
  switch (header.type) {
    case PERF_RECORD_SAMPLE:
      return parse_stack_sample(reader);
    case PERF_RECORD_MMAP2:
      return parse_mmap2(reader);
    case PERF_RECORD_COMM:
      reader.fixed<int32_t>();  // The process.
      return Renamed{reader.fixed<int32_t>(), read_terminated(reader)};
    case PERF_RECORD_LOST:
      reader.fixed<uint64_t>();  // The event's id.
      return Lost{reader.fixed<uint64_t>()};
    default:
      return {};
  }
}

void SampleRing::release() {
  std::atomic_ref(control_page(mapping_).data_tail).store(listed_end_, std::memory_order_release);
}

std::span<const uint8_t> SampleRing::bytes_at(uint64_t position, size_t size_bytes) {
  const auto* end = reinterpret_cast<const uint8_t*>(mapping_.data()) + mapping_.size();
  const uint8_t* data = end - size_.data_bytes;
  const uint8_t* start = data + position % size_.data_bytes;
  if (size_bytes <= static_cast<size_t>(end - start)) return {start, size_bytes};
  unwrapped_.assign(start, end);
  unwrapped_.insert(unwrapped_.end(), data, data + (size_bytes - unwrapped_.size()));
  return unwrapped_;
}

}  // namespace sonde
