#pragma once

#include <string>
#include <string_view>

namespace sonde {

// A printable function name in at most `width` columns, without "(anonymous namespace)::". It gives
// up, in this order and only as far as needed: what is between brackets from the innermost outwards
// (`std::vector<…>::push_back`), outer scopes, and the middle of what is left.
std::string shorten_function_name(std::string_view name, size_t width);

}  // namespace sonde
