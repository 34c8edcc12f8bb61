// Shares out the memory that the kernel lets a user lock for perf_event's buffers.
//
// Each thread needs a ring of its own, and how many threads there will be is unknown. So each takes
// a part of what is left. A sample takes up the whole size of its stack copy, however little of the
// stack is in use, so a smaller ring means a shorter copy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace sonde {

constexpr size_t kSmallestRingBytes = 16 << 10;
constexpr uint32_t kLongestStackCopyBytes = 63 << 10;  // A record's size has 16 bits.

struct RingSize {
  size_t data_bytes = 0;  // A power of two.
  uint32_t stack_copy_bytes = 0;
};

// What this user may lock in all.
size_t lockable_bytes();

// The size of the next ring, when `free_bytes` are left.
size_t next_ring_bytes(size_t free_bytes, bool main_thread);

// A ring with the longest copy that still lets it hold the samples of a few polls.
RingSize fit_stack_copy(size_t data_bytes, int64_t period_ns);

// A warning's text, which names the limit.
std::string describe_lock_limit();

}  // namespace sonde
