// Moves the fields of a row into and out of the columns of a table.
//
// RowWriter and RowReader have the same functions, so one `describe(codec, row)` gives the layout
// of a row to both. Both throw Error on a row that breaks a rule.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

#include "store/catalog_sizes.h"
#include "store/payload.h"

namespace sonde::store {

// Bounds the memory that a small chunk can ask for, as kMaxPayloadBytes does for texts.
constexpr size_t kMaxValuesPerTable = size_t{1} << 21;

class RowWriter {
 public:
  RowWriter(TableWriter& columns, const CatalogSizes& sizes) : columns_(columns), sizes_(sizes) {}

  template <typename Number>
  void number(size_t column, Number value) {
    if constexpr (std::is_signed_v<Number>) {
      next(column).put(to_zigzag(value));
    } else {
      next(column).put(value);
    }
  }
  void flag(size_t column, bool value) { next(column).put(value ? 1 : 0); }
  void delta(size_t column, uint64_t value) { next(column).put_delta(value); }
  void text(size_t column, std::string_view value) { next(column).put_text(value); }

  template <typename Id>
  void id(size_t column, Id value) {
    sizes_.check(value);
    next(column).put(index_of(value));
  }

  // For an id that is mostly near the one in the row before.
  template <typename Id>
  void rising_id(size_t column, Id value) {
    sizes_.check(value);
    delta(column, index_of(value));
  }

  template <typename Enum>
  void choice(size_t column, Enum value, Enum /*last*/, Enum /*if_unknown*/) {
    next(column).put(static_cast<uint64_t>(value));
  }

  // The length of a list whose items follow in other columns.
  void length(size_t column, const auto& list) { next(column).put(list.size()); }

  size_t value_count() const { return value_count_; }

 private:
  ColumnWriter& next(size_t column) {
    require(++value_count_ <= kMaxValuesPerTable, "a list is too long");
    return columns_[column];
  }

  TableWriter& columns_;
  const CatalogSizes& sizes_;
  size_t value_count_ = 0;
};

class RowReader {
 public:
  RowReader(PayloadReader& payload, Tag table, const CatalogSizes& sizes)
      : payload_(payload), columns_(payload[table]), sizes_(sizes) {}

  bool has_row() const { return !columns_[0].at_end(); }

  template <typename Number>
  void number(size_t column, Number& value) {
    const auto assign = [&](auto wide) {
      require(std::in_range<Number>(wide), "a number is out of range");
      value = static_cast<Number>(wide);
    };
    if constexpr (std::is_signed_v<Number>) {
      assign(from_zigzag(next(column).get()));
    } else {
      assign(next(column).get());
    }
  }
  void flag(size_t column, bool& value) { value = next(column).get() != 0; }
  void delta(size_t column, uint64_t& value) { value = next(column).get_delta(); }
  void text(size_t column, std::string& value) { value = next(column).get_text(); }

  template <typename Id>
  void id(size_t column, Id& value) {
    value = narrow<Id>(next(column).get());
    sizes_.check(value);
  }

  template <typename Id>
  void rising_id(size_t column, Id& value) {
    value = narrow<Id>(next(column).get_delta());
    sizes_.check(value);
  }

  template <typename Enum>
  void choice(size_t column, Enum& value, Enum last, Enum if_unknown) {
    const uint64_t code = next(column).get();
    const bool is_known = code <= static_cast<uint64_t>(last);
    if (!is_known) payload_.note_unknown();
    value = is_known ? static_cast<Enum>(code) : if_unknown;
  }

  void length(size_t column, auto& list) {
    const uint64_t count = next(column).get();
    require(count <= kMaxValuesPerTable - value_count_, "a list is too long");
    list.resize(count);
  }

 private:
  ColumnReader& next(size_t column) {
    require(++value_count_ <= kMaxValuesPerTable, "a list is too long");
    return columns_[column];
  }

  PayloadReader& payload_;
  TableReader& columns_;
  const CatalogSizes& sizes_;
  size_t value_count_ = 0;
};

}  // namespace sonde::store
