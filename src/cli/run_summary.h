#pragma once

#include <string>

namespace sonde {

// Prints one screen on standard error about the trace that was just recorded to `path`. Throws
// Error if the trace cannot be read, and says nothing if standard error cannot be written.
void print_run_summary(const std::string& path);

}  // namespace sonde
