#include "model/address_name.h"

#include <fmt/core.h>

namespace sonde {

std::string address_name(std::string_view module_name, uint64_t address) {
  return fmt::format("{}{}{:#x}", module_name, module_name.empty() ? "" : "+", address);
}

}  // namespace sonde
