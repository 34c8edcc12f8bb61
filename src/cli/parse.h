#pragma once

#include <span>
#include <string>

#include "cli/command.h"

namespace sonde {

// Reads the words after the command's name. Throws Error for bad usage. With -h or --help the
// result has the flag "help", and positionals may be missing.
Arguments parse_arguments(const Command& command, std::span<const std::string> words);

}  // namespace sonde
