#include "base/error.h"

#include <system_error>

namespace sonde {

std::string describe_errno(int number) { return std::generic_category().message(number); }

Error system_error(std::string_view action, int number, std::string hint) {
  return Error(std::string(action) + ": " + describe_errno(number), std::move(hint));
}

}  // namespace sonde
