// What /proc says about another process. Each answer is empty once the process or thread is gone.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sonde::procfs {

struct ThreadStatus {
  std::string name;
  bool exiting = false;  // Also true of a zombie.
  // In steps of 10 ms, and split by where the kernel's tick found the thread.
  int64_t user_ns = 0;
  int64_t kernel_ns = 0;
};

// An executable mapping, as the kernel describes it.
struct MapsEntry {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t file_offset = 0;
  uint64_t inode = 0;
  std::string name;
};

// "/proc/PID/`name`".
std::string path_of(int pid, const std::string& name);

std::vector<int> thread_ids(int pid);
std::optional<ThreadStatus> thread_status(int pid, int tid);
// The thread's CPU time to the nanosecond, where the kernel keeps that.
std::optional<int64_t> thread_cpu_ns(int pid, int tid);
std::vector<MapsEntry> executable_mappings(int pid);
// A number under /proc/sys/kernel.
std::optional<int64_t> kernel_setting(const std::string& name);

}  // namespace sonde::procfs
