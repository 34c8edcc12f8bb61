#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <memory_resource>
#include <string_view>
#include <vector>

#include "model/ids.h"

namespace sonde {

// Distinct strings, so equal ids mean equal text. They are bytes: nothing promises valid UTF-8.
// A view stays valid for the life of the table.
class StringTable {
 public:
  StringTable();

  StringId intern(std::string_view text);

  std::string_view operator[](StringId id) const { return texts_[index_of(id)]; }
  uint32_t size() const { return static_cast<uint32_t>(texts_.size()); }
  bool contains(StringId id) const { return index_of(id) < texts_.size(); }

 private:
  std::unique_ptr<std::pmr::monotonic_buffer_resource> storage_;
  std::vector<std::string_view> texts_;
  absl::flat_hash_map<std::string_view, StringId> ids_;
};

}  // namespace sonde
