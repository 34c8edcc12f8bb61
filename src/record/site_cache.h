#pragma once

#include <absl/hash/hash.h>

#include <string>
#include <string_view>
#include <vector>

#include "model/ids.h"

namespace sonde {

// Remembers which site recent byte strings stood for. Most programs repeat a few zone names, and
// this is several times cheaper than interning each text and then the site.
class SiteCache {
 public:
  template <typename Intern>
  SiteId find(std::string_view key, Intern intern) {
    Entry& entry = entries_[absl::Hash<std::string_view>{}(key) % kEntries];
    if (!entry.is_set || entry.key != key) [[unlikely]] {
      entry.key = key;
      entry.site = intern();
      entry.is_set = true;
    }
    return entry.site;
  }

 private:
  static constexpr size_t kEntries = 1024;
  struct Entry {
    std::string key;
    SiteId site{};
    bool is_set = false;
  };
  std::vector<Entry> entries_{kEntries};
};

}  // namespace sonde
