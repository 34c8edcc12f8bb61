#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace sonde {

// The text of source lines, from files on this machine that have not changed since a recording.
class SourceFiles {
 public:
  explicit SourceFiles(int64_t recorded_unix_ns) : recorded_unix_ns_(recorded_unix_ns) {}

  // Without its indentation. Empty if there is no such file or line.
  std::string line(std::string_view path, uint32_t number);

 private:
  int64_t recorded_unix_ns_;
  std::map<std::string, std::vector<std::string>> files_;
};

}  // namespace sonde
