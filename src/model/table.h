#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "model/ids.h"

namespace sonde {

// Rows that are only ever added or replaced. Replacements are logged, so that a writer can follow
// a growing table with two cursors: one into the rows, one into the log.
template <typename Id, typename Row>
class Table {
 public:
  Id add(Row row) {
    rows_.push_back(std::move(row));
    return static_cast<Id>(rows_.size() - 1);
  }

  // The row, for changing. The reference lasts until the next `add`.
  Row& edit(Id id) {
    edits_.push_back(id);
    return rows_[index_of(id)];
  }

  const Row& operator[](Id id) const { return rows_[index_of(id)]; }
  uint32_t size() const { return static_cast<uint32_t>(rows_.size()); }
  bool contains(Id id) const { return index_of(id) < rows_.size(); }
  std::span<const Row> rows() const { return rows_; }
  std::span<const Id> edits() const { return edits_; }

 private:
  std::vector<Row> rows_;
  std::vector<Id> edits_;
};

}  // namespace sonde
