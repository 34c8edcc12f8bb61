#include "cli/run_summary.h"

#include <cstdio>

#include "report/text.h"

namespace sonde {

void print_run_summary(const std::string& path) {
  std::fprintf(stderr, "Next: sonde summary %s\n", shell_quote(path).c_str());
}

}  // namespace sonde
