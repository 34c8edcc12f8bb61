#include "report/json.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace sonde {

void JsonWriter::open(std::string_view bracket) {
  out_.write(bracket);
  ++depth_;
  is_first_ = true;
}

void JsonWriter::close(std::string_view bracket) {
  out_.write(bracket);
  --depth_;
  is_first_ = false;
}

void JsonWriter::separate(bool on_new_line) {
  if (!is_first_) out_.write(on_new_line ? "," : ", ");
  is_first_ = false;
  if (!on_new_line) return;
  out_.line();
  for (size_t level = 0; level < depth_; ++level) out_.write("  ");
}

void JsonWriter::key(std::string_view name) {
  separate(depth_ == 1);
  out_.write("\"");
  out_.write(name);
  out_.write("\": ");
}

void JsonWriter::value(std::string_view text) {
  const auto is_literal = [](char byte) {
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
  };
  if (std::ranges::all_of(text, is_literal)) {
    out_.write("\"");
    out_.write(text);
    out_.write("\"");
  } else {
    out_.write(nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace));
  }
}

void JsonWriter::value(double number) {
  std::isfinite(number) ? digits(number) : out_.write("null");
}

}  // namespace sonde
