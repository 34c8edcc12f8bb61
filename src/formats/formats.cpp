#include "formats/formats.h"

#include <array>

#include "store/reader.h"

namespace sonde {
namespace {

constexpr std::array kFormats = {
    Format{"sonde", is_sonde, open_sonde},
};

}  // namespace

std::span<const Format> all_formats() { return kFormats; }

const Format* find_format(std::string_view first_bytes) {
  for (const Format& format : kFormats) {
    if (format.matches(first_bytes)) return &format;
  }
  return nullptr;
}

}  // namespace sonde
