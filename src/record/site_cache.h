#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "model/ids.h"

namespace sonde {

// Remembers which site recent parts of records stood for. Most programs repeat a few zone names,
// and comparing words in place is several times cheaper than interning each text and then the site.
class SiteCache {
 public:
  // The key is the first `size_bytes` of `words`; the rest of its last word is ignored.
  template <typename Intern>
  SiteId find(const uint64_t* words, size_t size_bytes, Intern intern) {
    const size_t whole = size_bytes / 8;
    const size_t odd_bits = size_bytes % 8 * 8;
    // The top byte of a partial word is free to hold how long that is.
    const uint64_t last =
        odd_bits == 0 ? 0 : (words[whole] & ((uint64_t{1} << odd_bits) - 1)) | odd_bits << 56;

    constexpr uint64_t kMultiplier = 0x9e3779b97f4a7c15;
    uint64_t hash = last * kMultiplier;
    for (size_t i = 0; i < whole; ++i) hash = (hash ^ hash >> 32 ^ words[i]) * kMultiplier;
    Entry& entry = entries_[hash >> (64 - kEntryBits)];

    bool is_same = entry.last == last && entry.words.size() == whole;
    for (size_t i = 0; is_same && i < whole; ++i) is_same = entry.words[i] == words[i];
    if (!is_same) [[unlikely]] {
      entry.words.assign(words, words + whole);
      entry.last = last;
      entry.site = intern();
    }
    return entry.site;
  }

 private:
  static constexpr int kEntryBits = 10;
  struct Entry {
    std::vector<uint64_t> words;
    uint64_t last = ~uint64_t{0};  // No key ends like this.
    SiteId site{};
  };
  std::vector<Entry> entries_{size_t{1} << kEntryBits};
};

}  // namespace sonde
