#include "model/string_table.h"

namespace sonde {

struct StringTable::Probe {
  uint32_t hash = 0;
  std::string_view text;
  const StringTable* table = nullptr;
};

bool StringTable::Equal::operator()(Entry entry, const Probe& probe) const {
  return entry.hash == probe.hash && (*probe.table)[entry.id] == probe.text;
}

StringTable::StringTable()
    : storage_(std::make_unique<std::pmr::monotonic_buffer_resource>()),
      texts_{std::string_view("")} {}

StringId StringTable::intern(std::string_view text) {
  if (text.empty()) return StringId::kEmpty;
  const Probe probe{static_cast<uint32_t>(absl::Hash<std::string_view>{}(text)), text, this};
  if (const auto found = index_.find(probe); found != index_.end()) return found->id;
  auto* copy = static_cast<char*>(storage_->allocate(text.size(), 1));
  text.copy(copy, text.size());
  const auto id = static_cast<StringId>(texts_.size());
  texts_.emplace_back(copy, text.size());
  index_.insert(Entry{probe.hash, id});
  return id;
}

}  // namespace sonde
