#include "formats/open.h"

#include <absl/strings/escaping.h>
#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <optional>
#include <utility>

#include "base/error.h"
#include "formats/formats.h"
#include "formats/input.h"

namespace sonde {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRecordHint = "name a trace, or record one with `sonde PROGRAM`";

std::string newest_trace_here() {
  std::optional<std::pair<fs::file_time_type, std::string>> newest;
  std::error_code error;
  for (fs::directory_iterator entry(".", error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code unusable;  // As a dangling link is.
    if (entry->path().extension() != ".sonde" || !entry->is_regular_file(unusable)) continue;
    const std::pair candidate(entry->last_write_time(unusable), entry->path().filename().string());
    if (!unusable && (!newest || candidate > *newest)) newest = candidate;
  }
  if (error) throw system_error("cannot list the current folder", error.value(), kRecordHint);
  if (!newest) throw Error("there is no .sonde file in the current folder", kRecordHint);
  return newest->second;
}

std::unique_ptr<Trace> open_content(UniqueFd file, std::string_view head, const std::string& name) {
  if (head.empty()) {
    throw Error(name + " is empty", "check that the command that should have written it succeeded");
  }
  if (const Format* format = find_format(head)) {
    return format->open(as_regular_file(std::move(file), head, name), name);
  }
  std::string names;
  for (const Format& format : all_formats()) names.append(names.empty() ? "" : ", ") += format.name;
  constexpr size_t kBytesShown = 16;
  throw Error(name + " is not a trace in a known format: it starts with \"" +
                  absl::CHexEscape(std::string(head.substr(0, kBytesShown))) + "\"",
              "sonde reads these formats: " + names);
}

OpenedTrace open_path(const std::string& path) {
  UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (!file) {
    const int number = errno;
    if (const std::string longer = path + ".sonde"; access(longer.c_str(), F_OK) == 0) {
      throw system_error("cannot open " + path, number, "did you mean " + longer + "?");
    }
    throw system_error("cannot open " + path, number,
                       number == EACCES ? "check the file's permissions" : kRecordHint);
  }
  if (std::error_code unknown; fs::is_directory(path, unknown)) {
    throw Error(path + " is a folder", "name a trace inside it");
  }
  const std::string head = read_up_to(file.get(), kFormatProbeBytes, path);
  return {path, open_content(std::move(file), head, path)};
}

// The only line of `text`, without what an editor puts around it; empty if it is not one line.
std::string_view only_line(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const size_t first = text.find_first_not_of("\r\n");
  if (first == std::string_view::npos) return {};
  text = text.substr(first, text.find_last_not_of("\r\n") + 1 - first);
  return text.find_first_of(std::string_view("\n\0", 2)) == std::string_view::npos ? text : "";
}

OpenedTrace open_standard_input() {
  const std::string name = "standard input";
  if (isatty(STDIN_FILENO) != 0) {
    throw Error("standard input is a terminal", "pipe a trace or its path in, or name the file");
  }
  UniqueFd file(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
  if (!file) throw system_error("cannot read standard input");
  const std::string head = read_up_to(file.get(), kFormatProbeBytes, name);
  if (head.size() < kFormatProbeBytes && find_format(head) == nullptr) {
    if (const std::string_view line = only_line(head); !line.empty()) {
      return open_path(std::string(line));
    }
  }
  return {"-", open_content(std::move(file), head, name)};
}

}  // namespace

OpenedTrace open_trace(const std::string& argument) {
  if (argument == "-") return open_standard_input();
  return open_path(argument.empty() ? newest_trace_here() : argument);
}

}  // namespace sonde
