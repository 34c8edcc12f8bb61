#include "cli/source_files.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/file.h"
#include "base/units.h"

namespace sonde {

std::string SourceFiles::line(std::string_view path, uint32_t number) {
  constexpr off_t kMaxSourceBytes = 64 << 20;
  const auto [file, is_new] = files_.try_emplace(std::string(path));
  struct stat status{};
  if (is_new && stat(file->first.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
      status.st_size > 0 && status.st_size <= kMaxSourceBytes &&
      status.st_mtime <= recorded_unix_ns_ / kSecond) {
    file->second = absl::StrSplit(read_file(file->first).value_or(""), '\n');
  }
  if (number == 0 || number > file->second.size()) return {};
  std::string text = file->second[number - 1];
  absl::StripAsciiWhitespace(&text);
  std::ranges::replace(text, '\t', ' ');
  return text;
}

}  // namespace sonde
