#pragma once

#include <absl/container/flat_hash_set.h>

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
  // It holds its text's hash, so the index grows without reading any text again.
  struct Entry {
    uint32_t hash = 0;
    StringId id{};
  };
  struct Probe;
  struct Hash {
    using is_transparent = void;
    size_t operator()(const auto& key) const { return key.hash * size_t{0x9e3779b97f4a7c15}; }
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(Entry left, Entry right) const { return left.id == right.id; }
    bool operator()(Entry entry, const Probe& probe) const;
  };

  std::unique_ptr<std::pmr::monotonic_buffer_resource> storage_;
  std::vector<std::string_view> texts_;
  absl::flat_hash_set<Entry, Hash, Equal> index_;
};

}  // namespace sonde
