// The formats that sonde reads. A new one is a file in this folder and a row in formats.cpp.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/file.h"
#include "model/trace.h"

namespace sonde {

// A format is told by this much of a file's start, never by the file's name.
constexpr size_t kFormatProbeBytes = 8192;

struct Format {
  std::string_view name;
  bool (*matches)(std::string_view first_bytes);
  // `file` is a regular file, and messages call it `name`.
  std::unique_ptr<Trace> (*open)(UniqueFd file, std::string name);
};

std::span<const Format> all_formats();

// The first format that matches, or null.
const Format* find_format(std::string_view first_bytes);

}  // namespace sonde
