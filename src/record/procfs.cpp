#include "record/procfs.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <iterator>
#include <sstream>

#include "base/units.h"

namespace sonde::procfs {
namespace {

std::string thread_path(int pid, int tid, const char* name) {
  return path_of(pid, "task/" + std::to_string(tid) + "/" + name);
}

std::optional<int64_t> first_number_in(const std::string& path) {
  int64_t number = 0;
  if (std::istringstream(read_file(path).value_or("")) >> number) return number;
  return std::nullopt;
}

void skip_fields(std::istream& fields, int count) {
  for (std::string field; count > 0; --count) fields >> field;
}

std::optional<ThreadStatus> read_status(const std::string& path) {
  constexpr uint64_t kExitingFlag = 4;  // The kernel's PF_EXITING.
  const std::string text = read_file(path).value_or("");
  // The name may itself hold spaces and parentheses.
  const size_t open = text.find('(');
  const size_t close = text.rfind(')');
  if (close == std::string::npos || open > close) return std::nullopt;

  std::istringstream fields(text.substr(close + 1));
  int parent_pid = 0;
  uint64_t flags = 0;
  int64_t user_ticks = 0;
  int64_t kernel_ticks = 0;
  skip_fields(fields, 1);
  fields >> parent_pid;
  skip_fields(fields, 4);
  fields >> flags;
  skip_fields(fields, 4);
  if (!(fields >> user_ticks >> kernel_ticks)) return std::nullopt;
  const int64_t tick_ns = kSecond / sysconf(_SC_CLK_TCK);
  return ThreadStatus{text.substr(open + 1, close - open - 1), (flags & kExitingFlag) != 0,
                      parent_pid, user_ticks * tick_ns, kernel_ticks * tick_ns};
}

}  // namespace

std::string path_of(int pid, const std::string& name) {
  return "/proc/" + std::to_string(pid) + "/" + name;
}

std::optional<ThreadStatus> process_status(int pid) { return read_status(path_of(pid, "stat")); }

std::optional<int64_t> process_cpu_ns(int pid) {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) != 0)
    return std::nullopt;
  return time.tv_sec * kSecond + time.tv_nsec;
}

bool is_running(int pid) {
  const std::optional<ThreadStatus> main = thread_status(pid, pid);
  // The main thread may have ended before the others.
  return main && (!main->exiting || thread_ids(pid).size() > 1);
}

std::string command_line(int pid) { return read_file(path_of(pid, "cmdline")).value_or(""); }

UniqueFd open_process(int pid) {
  return UniqueFd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
}

std::vector<int> thread_ids(int pid) {
  std::vector<int> tids;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path_of(pid, "task"), error);
       entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    tids.push_back(std::stoi(entry->path().filename()));
  }
  return tids;
}

std::vector<int> children(int pid, int tid) {
  std::istringstream list(read_file(thread_path(pid, tid, "children")).value_or(""));
  return {std::istream_iterator<int>(list), {}};
}

std::string thread_name(int pid, int tid) {
  return thread_status(pid, tid).value_or(ThreadStatus{}).name;
}

std::optional<ThreadStatus> thread_status(int pid, int tid) {
  return read_status(thread_path(pid, tid, "stat"));
}

std::optional<int64_t> thread_cpu_ns(int pid, int tid) {
  return first_number_in(thread_path(pid, tid, "schedstat"));
}

std::vector<MapsEntry> executable_mappings(int pid) {
  std::vector<MapsEntry> entries;
  std::istringstream lines(read_file(path_of(pid, "maps")).value_or(""));
  for (std::string line; std::getline(lines, line);) {
    std::istringstream fields(line);
    MapsEntry entry;
    char dash = 0;
    std::string access;
    std::string device;
    fields >> std::hex >> entry.start >> dash >> entry.end >> access >> entry.file_offset >>
        device >> std::dec >> entry.inode;
    if (!fields || access.find('x') == std::string::npos) continue;
    std::getline(fields >> std::ws, entry.name);
    entries.push_back(std::move(entry));
  }
  return entries;
}

std::optional<int64_t> kernel_setting(const std::string& name) {
  return first_number_in("/proc/sys/kernel/" + name);
}

}  // namespace sonde::procfs
