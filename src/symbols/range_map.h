#pragma once

#include <absl/container/btree_map.h>

#include <cstddef>
#include <cstdint>
#include <iterator>

namespace sonde::symbols {

// A value for each of some ranges of addresses. A later range hides what it overlaps.
template <typename Value>
class RangeMap {
 public:
  // Includes `start` and excludes `end`. Ignores a range that is empty or wraps around.
  void assign(uint64_t start, uint64_t end, Value value) {
    if (start >= end) return;
    auto next = pieces_.upper_bound(start);
    if (next != pieces_.end() && next->second.start < start) {
      const Piece head = next->second;
      next->second.start = start;
      next = std::next(pieces_.emplace_hint(next, start, head));
    }
    while (next != pieces_.end() && next->first <= end) next = pieces_.erase(next);
    if (next != pieces_.end() && next->second.start < end) next->second.start = end;
    pieces_.emplace_hint(next, end, Piece{start, value});
  }

  const Value* find(uint64_t address) const {
    const auto piece = pieces_.upper_bound(address);
    if (piece == pieces_.end() || address < piece->second.start) return nullptr;
    return &piece->second.value;
  }

  bool empty() const { return pieces_.empty(); }
  size_t heap_bytes() const { return pieces_.size() * (sizeof(uint64_t) + sizeof(Piece)); }

 private:
  struct Piece {
    uint64_t start;
    Value value;
  };

  absl::btree_map<uint64_t, Piece> pieces_;  // By their ends. They never overlap.
};

}  // namespace sonde::symbols
