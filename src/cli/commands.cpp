#include "cli/commands.h"

namespace sonde {

std::vector<Command> all_commands() {
  return {
      record_command(),    info_command(),       summary_command(),   calltree_command(),
      collapsed_command(), flamegraph_command(), symbolize_command(),
  };
}

}  // namespace sonde
