// From symbols to the names that users see.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace sonde::symbols {

// Past either limit a symbol is shown as it is. The demangler's stack grows with its input, and
// its output can double with every few bytes of input.
constexpr size_t kMaxMangledBytes = 8192;
constexpr size_t kMaxNameBytes = 65536;

// Whether the symbol looks like one of C++ or Rust.
bool is_mangled(std::string_view symbol);

// Without a symbol version, glibc's prefix for internal calls, or the suffixes that compilers give
// to a function's parts and copies.
std::string_view plain_symbol(std::string_view symbol);

// The plain symbol, demangled, with no return type, parameter list, ABI tag or hash.
std::string function_name(std::string_view symbol);

// "f(int) const::Local" becomes "f::Local", wherever in `name` it stands.
std::string without_enclosing_parameters(std::string_view name);

}  // namespace sonde::symbols
