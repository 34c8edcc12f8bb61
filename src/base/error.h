#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace sonde {

// The one failure type outside the runtime. `what()` is the cause, and `hint()` the next step.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& cause, std::string hint = {})
      : std::runtime_error(cause), hint_(std::move(hint)) {}

  const std::string& hint() const noexcept { return hint_; }

 private:
  std::string hint_;
};

std::string describe_errno(int number);

// An error that reads "<action>: <the system's reason>".
Error system_error(std::string_view action, int number = errno, std::string hint = {});

}  // namespace sonde
