#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sonde {

// What nameless code is called, after its place: "libx.so+0x1a20", or "0x1a20" in no module.
std::string address_name(std::string_view module_name, uint64_t address);

}  // namespace sonde
