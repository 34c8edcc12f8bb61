#include "record/proc.h"

#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <iterator>
#include <sstream>

#include "base/units.h"

namespace sonde::proc {
namespace {

std::string read_entry(int pid, std::string_view entry) {
  return read_file(fmt::format("/proc/{}/{}", pid, entry)).value_or("");
}

}  // namespace

std::optional<Status> status(int pid) {
  const std::string text = read_entry(pid, "stat");
  // The name before the fields can hold anything, a bracket too.
  std::istringstream stream(text.substr(text.rfind(')') + 1));
  const std::vector<std::string> fields(std::istream_iterator<std::string>{stream}, {});
  constexpr size_t kSystemTime = 12;
  if (fields.size() <= kSystemTime) return std::nullopt;
  return Status{.is_zombie = fields[0] == "Z" || fields[0] == "X",
                .parent_pid = std::stoi(fields[1]),
                .system_ns = std::stoll(fields[kSystemTime]) * (kSecond / sysconf(_SC_CLK_TCK))};
}

bool is_running(int pid) {
  const std::optional<Status> found = status(pid);
  // The main thread may have ended before the others.
  return found && (!found->is_zombie || threads(pid).size() > 1);
}

std::optional<channel::CpuTimes> cpu_times(int pid) {
  clockid_t clock{};
  timespec total{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &total) != 0) {
    return std::nullopt;
  }
  return channel::CpuTimes{total.tv_sec * kSecond + total.tv_nsec,
                           status(pid).value_or(Status{}).system_ns};
}

std::string thread_name(int pid, int tid) {
  std::string name = read_entry(pid, fmt::format("task/{}/comm", tid));
  if (name.ends_with('\n')) name.pop_back();
  return name;
}

std::string command_line(int pid) { return read_entry(pid, "cmdline"); }

std::vector<int> threads(int pid) {
  std::vector<int> tids;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(fmt::format("/proc/{}/task", pid), error), end;
       !error && entry != end; entry.increment(error)) {
    tids.push_back(std::stoi(entry->path().filename()));
  }
  return tids;
}

std::vector<int> children(int pid, int tid) {
  std::istringstream stream(read_entry(pid, fmt::format("task/{}/children", tid)));
  return {std::istream_iterator<int>{stream}, {}};
}

std::optional<std::string> mapped_file(int pid, uint64_t address) {
  std::istringstream maps(read_entry(pid, "maps"));
  for (std::string line; std::getline(maps, line);) {
    char* rest = nullptr;
    const uint64_t start = std::strtoull(line.c_str(), &rest, 16);
    const size_t path = line.find('/');
    if (path != std::string::npos && address >= start &&
        address < std::strtoull(rest + 1, nullptr, 16)) {
      return line.substr(path);
    }
  }
  return std::nullopt;
}

bool maps_file_named(int pid, std::string_view name) {
  return read_entry(pid, "maps").find(name) != std::string::npos;
}

UniqueFd open_process(int pid) {
  return UniqueFd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
}

}  // namespace sonde::proc
