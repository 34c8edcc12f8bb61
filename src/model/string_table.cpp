#include "model/string_table.h"

namespace sonde {

StringTable::StringTable()
    : storage_(std::make_unique<std::pmr::monotonic_buffer_resource>()),
      texts_{std::string_view("")} {}

StringId StringTable::intern(std::string_view text) {
  if (text.empty()) return StringId::kEmpty;
  if (const auto found = ids_.find(text); found != ids_.end()) return found->second;
  auto* copy = static_cast<char*>(storage_->allocate(text.size(), 1));
  text.copy(copy, text.size());
  const auto id = static_cast<StringId>(texts_.size());
  ids_.emplace(texts_.emplace_back(copy, text.size()), id);
  return id;
}

}  // namespace sonde
