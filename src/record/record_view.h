// Reading records from memory that the program can change at any moment: a field is copied out
// once, and checked before it is used.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

#include "channel/records.h"

namespace sonde {

using Words = std::span<const uint64_t>;

template <typename Record>
struct RecordView {
  Record fixed;
  std::string_view tail;  // The rest of the record, padding included.
};

// `record` is the words of exactly one record.
template <typename Record>
std::optional<RecordView<Record>> view_record(Words record) {
  if (record.size_bytes() < sizeof(Record)) return std::nullopt;
  RecordView<Record> view;
  std::memcpy(&view.fixed, record.data(), sizeof(Record));
  view.tail = {reinterpret_cast<const char*>(record.data()) + sizeof(Record),
               record.size_bytes() - sizeof(Record)};
  return view;
}

// The head of the record that `words` start with, if its size is possible.
inline bool read_head(Words words, channel::Head& head) {
  if (words.size_bytes() < sizeof head) return false;
  std::memcpy(&head, words.data(), sizeof head);
  return head.size_words >= channel::words_for(sizeof head) && head.size_words <= words.size();
}

inline channel::Kind kind_of(const channel::Head& head) {
  return static_cast<channel::Kind>(head.stamp & 0xff);
}

}  // namespace sonde
