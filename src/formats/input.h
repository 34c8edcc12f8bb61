// Gives readers a regular file, whatever the bytes arrive through.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/file.h"

namespace sonde {

// The next `size_bytes` of `fd`, or fewer where it ends. Messages call it `name`.
std::string read_up_to(int fd, size_t size_bytes, std::string_view name);

// A regular file that holds `head`, which was just read from `file`, and the rest of `file`. That
// is `file` itself where it can be, and otherwise a temporary file without a name.
UniqueFd as_regular_file(UniqueFd file, std::string_view head, std::string_view name);

}  // namespace sonde
