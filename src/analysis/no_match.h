#pragma once

#include <span>
#include <string_view>

#include "base/error.h"

namespace sonde {

// "no <noun> matches '<typed>'", with the nearest of `names` in the hint, or else the first few.
Error no_match(std::string_view noun, std::string_view typed,
               std::span<const std::string_view> names);

}  // namespace sonde
