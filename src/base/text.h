// Making users' text safe to show, and fitting it into columns.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sonde {

// Valid UTF-8 that only draws characters. Invalid bytes and C0 controls become "\n" or "\x1b";
// C1 controls, line separators and changes of writing direction become "\u202e".
std::string printable(std::string_view bytes);

// One word of a shell command. The result is printable, and means exactly `word`.
std::string shell_quote(std::string_view word);

// The functions below take printable text, and widths are in terminal columns.

size_t display_width(std::string_view text);

// `text`, with "…" in place of its middle if it is wider than `width`.
std::string elide(std::string_view text, size_t width);

// Lines broken at spaces. A word wider than `width` gets a line to itself.
std::vector<std::string> wrap(std::string_view text, size_t width);

}  // namespace sonde
