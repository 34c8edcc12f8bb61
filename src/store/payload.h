// The content of a chunk: columns of varints, each labelled with a table and a number.
//
// This one shape holds events, definitions and the info. A reader finds columns by label and passes
// over the others, which is how the format grows.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

namespace sonde::store {

// Stored in traces: never change or reuse a value.
enum class Tag : uint32_t {
  kTableSizes = 0,
  kStrings = 1,
  kModules = 2,
  kLocations = 3,
  kStacks = 4,
  kSites = 5,
  kMetrics = 6,
  kProcesses = 7,
  kTracks = 8,

  kInfo = 32,
  kCrashes = 33,
  kLosses = 34,
  kWarnings = 35,

  kOpenZones = 64,
  kZoneEdges = 65,
  kZoneArguments = 66,
  kSamples = 67,
  kInstants = 68,
  kInstantArguments = 69,
  kCounters = 70,
  kFrameMarks = 71,
};

constexpr size_t kColumnsPerTable = 12;  // More than any table has; not a limit of the format.
constexpr size_t kMaxVarintBytes = 10;

// Throws an Error with the text `fault` unless `holds`.
[[noreturn]] void refuse(const char* fault);
inline void require(bool holds, const char* fault) {
  if (!holds) refuse(fault);
}

// `code` as an id or an unsigned number. Throws Error if it does not fit.
template <typename Narrow>
Narrow narrow(uint64_t code) {
  static_assert(sizeof(Narrow) < sizeof code);
  require(code >> (8 * sizeof(Narrow)) == 0, "a number is out of range");
  return static_cast<Narrow>(code);
}

// Numbers near zero become small, whatever their sign.
constexpr uint64_t to_zigzag(int64_t value) {
  return static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63);
}
constexpr int64_t from_zigzag(uint64_t code) {
  return static_cast<int64_t>(code >> 1 ^ (0 - (code & 1)));
}

// Round numbers become small, since their mantissas end in zeros.
uint64_t real_to_code(double value);
double real_from_code(uint64_t code);

class ColumnWriter {
 public:
  void put(uint64_t value);
  // Stores the difference from the last value put this way.
  void put_delta(uint64_t value);
  void put_text(std::string_view text);
  void append(const ColumnWriter& other) { bytes_ += other.bytes_; }

  // Puts `to_code(value)` for each value, in order.
  template <typename Value, typename ToCode>
  void put_each(std::span<const Value> values, ToCode to_code) {
    constexpr size_t kBlock = 512;
    std::array<char, kBlock * kMaxVarintBytes> scratch;
    for (size_t first = 0; first < values.size(); first += kBlock) {
      char* end = scratch.data();
      for (const Value& value : values.subspan(first, std::min(kBlock, values.size() - first))) {
        end = write_varint(end, to_code(value));
      }
      bytes_.append(scratch.data(), static_cast<size_t>(end - scratch.data()));
    }
  }

  std::string_view bytes() const { return bytes_; }

 private:
  static char* write_varint(char* out, uint64_t value) {
    for (; value >= 0x80; value >>= 7) [[unlikely]] {
      *out++ = static_cast<char>(value | 0x80);
    }
    *out++ = static_cast<char>(value);
    return out;
  }

  std::string bytes_;
  uint64_t previous_ = 0;
};

// Every function throws Error rather than read past the column's end.
class ColumnReader {
 public:
  ColumnReader() = default;
  explicit ColumnReader(std::string_view bytes) : rest_(bytes), size_bytes_(bytes.size()) {}

  uint64_t get();
  uint64_t get_delta() { return previous_ += static_cast<uint64_t>(from_zigzag(get())); }
  std::string_view get_text();

  // Sets each value to `from_code(get())`, in order.
  template <typename Value, typename FromCode>
  void get_each(std::span<Value> values, FromCode from_code) {
    std::string_view rest = rest_;  // A copy stays in registers across the stores to `values`.
    for (Value& value : values) {
      if (!rest.empty() && static_cast<uint8_t>(rest.front()) < 0x80) [[likely]] {
        value = from_code(static_cast<uint8_t>(rest.front()));
        rest.remove_prefix(1);
      } else {
        rest_ = rest;
        value = from_code(get());
        rest = rest_;
      }
    }
    rest_ = rest;
  }

  bool at_end() const { return rest_.empty(); }
  bool at_start() const { return rest_.size() == size_bytes_; }

 private:
  std::string_view rest_;
  size_t size_bytes_ = 0;
  uint64_t previous_ = 0;
};

using TableWriter = std::array<ColumnWriter, kColumnsPerTable>;
using TableReader = std::array<ColumnReader, kColumnsPerTable>;
using PayloadWriter = std::map<Tag, TableWriter>;

// What precedes the bytes of a column in a payload.
std::string column_label(Tag table, size_t column, size_t size_bytes);

class PayloadReader {
 public:
  explicit PayloadReader(std::string_view bytes);  // Borrows them. Throws Error.

  // The columns of a table that is absent are empty.
  TableReader& operator[](Tag table) { return tables_[table]; }

  // Notes a value to which this version of sonde gives no meaning.
  void note_unknown() { has_unknown_ = true; }

  // To call after reading: whether anything was passed over. Throws Error if a column was read only
  // in part.
  bool has_unknown() const;

 private:
  std::map<Tag, TableReader> tables_;
  bool has_unknown_ = false;
};

}  // namespace sonde::store
