#pragma once

#include <cstdint>
#include <optional>

namespace sonde::unwind {

// Refers to the `read_word` of any address space, for code that is too rare to be a template.
class WordReader {
 public:
  template <typename Space>
  static WordReader of(Space& space) {
    return WordReader(&space, [](void* self, uint64_t address, uint64_t& word) {
      return static_cast<Space*>(self)->read_word(address, word);
    });
  }

  std::optional<uint64_t> operator()(uint64_t address) const {
    uint64_t word = 0;
    if (!read_(space_, address, word)) return std::nullopt;
    return word;
  }

 private:
  using Read = bool (*)(void*, uint64_t, uint64_t&);
  WordReader(void* space, Read read) : space_(space), read_(read) {}

  void* space_;
  Read read_;
};

}  // namespace sonde::unwind
