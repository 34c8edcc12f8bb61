// Cuts a batch into parts that fit a chunk.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "model/events.h"
#include "store/event_tables.h"

namespace sonde::store {

// The most events of one kind in a slice, and the most arguments of one kind.
constexpr size_t kMaxSliceRows = 1 << 15;

struct Rows {
  size_t first = 0;
  size_t count = 0;

  size_t end() const { return first + count; }

  template <typename Value>
  std::span<const Value> of(const std::vector<Value>& column) const {
    return std::span(column).subspan(first, count);
  }
  std::span<const Argument> arguments_among(std::span<const Argument> arguments) const;
};

using BatchSlice = PerKind<Rows>;

// The slice that follows `previous`, which is empty for the first. Cuts are made in time, so that
// each event stays inside the same zones. The batch must have passed `check_batch`.
BatchSlice next_slice(const TrackBatch& batch, const BatchSlice& previous);

size_t event_count_of(const BatchSlice& slice);

}  // namespace sonde::store
