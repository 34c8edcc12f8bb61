// Tools for standing in front of the C library.
#pragma once

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <ctime>

#define SONDE_EXPORT __attribute__((visibility("default")))
#define SONDE_HOOK extern "C" SONDE_EXPORT

namespace sonde::runtime {

// The definition that a hook hides. It is found on first use, since another library may call the
// hook before we have started. `dlsym` takes a lock, so `resolve` early whatever may be called in
// a signal handler or after `vfork`.
template <typename Function>
class Next {
 public:
  explicit constexpr Next(const char* name) : name_(name) {}

  Function* resolve() noexcept {
    void* function = function_.load(std::memory_order_relaxed);
    if (function == nullptr) {
      function = dlsym(RTLD_NEXT, name_);
      function_.store(function, std::memory_order_relaxed);
    }
    return reinterpret_cast<Function*>(function);
  }

  template <typename... Arguments>
  auto operator()(Arguments... arguments) {
    return resolve()(arguments...);
  }

 private:
  const char* name_;
  std::atomic<void*> function_ = nullptr;
};

// A raw call, since preloads that fake the time replace the library's with code that is not safe
// in a signal handler.
inline int64_t read_kernel_clock(clockid_t clock) noexcept {
  timespec time{};
  syscall(SYS_clock_gettime, clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

class KeepErrno {
 public:
  KeepErrno() = default;
  KeepErrno(const KeepErrno&) = delete;
  KeepErrno& operator=(const KeepErrno&) = delete;
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

}  // namespace sonde::runtime
