#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace sonde::unwind {

// Reads DWARF's encodings from bytes that may be garbage. A read past the end gives zero, and
// leaves the reader failed and empty, so one check after a run of reads is enough.
class ByteReader {
 public:
  explicit ByteReader(std::span<const uint8_t> bytes)
      : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  bool ok() const { return ok_; }
  bool empty() const { return next_ == end_; }
  std::span<const uint8_t> rest() const { return {next_, end_}; }

  void fail() {
    ok_ = false;
    next_ = end_;
  }

  std::span<const uint8_t> bytes(uint64_t count) {
    if (count > rest().size()) {
      fail();
      return rest();
    }
    next_ += count;
    return {next_ - count, next_};
  }

  template <typename Value>
  Value fixed() {
    Value value{};
    if (const auto source = bytes(sizeof value); !source.empty()) {
      std::memcpy(&value, source.data(), sizeof value);
    }
    return value;
  }

  uint8_t byte() { return fixed<uint8_t>(); }
  uint64_t uleb() { return leb(false); }
  int64_t sleb() { return static_cast<int64_t>(leb(true)); }
  // Bytes that are led by their count.
  std::span<const uint8_t> block() { return bytes(uleb()); }

 private:
  uint64_t leb(bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64;) {
      const uint8_t part = byte();
      value |= uint64_t{part & 0x7fU} << shift;
      shift += 7;
      if (part >= 0x80) continue;
      if (is_signed && part >= 0x40 && shift < 64) value |= ~uint64_t{0} << shift;
      return value;
    }
    fail();
    return 0;
  }

  const uint8_t* next_;
  const uint8_t* end_;
  bool ok_ = true;
};

}  // namespace sonde::unwind
