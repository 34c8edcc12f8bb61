// What the kernel tells of other processes. Any of them may have gone, so nothing here throws.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "channel/records.h"

namespace sonde::proc {

struct Status {
  bool is_zombie;
  int parent_pid;
  int64_t system_ns;
};
std::optional<Status> status(int pid);
bool is_running(int pid);

// Of all its threads, living and ended. A zombie still has them.
std::optional<channel::CpuTimes> cpu_times(int pid);

std::string thread_name(int pid, int tid);
std::string command_line(int pid);  // Each word ends in a zero byte.
std::vector<int> threads(int pid);
std::vector<int> children(int pid, int tid);
std::optional<std::string> mapped_file(int pid, uint64_t address);
bool maps_file_named(int pid, std::string_view name);

// A handle that names one process for ever, and is readable once it has ended.
UniqueFd open_process(int pid);

}  // namespace sonde::proc
