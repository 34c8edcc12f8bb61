#include "cli/commands.h"

namespace sonde {

std::vector<Command> all_commands() {
  std::vector<Command> commands;
  commands.push_back(record_command());

  commands.push_back(info_command());
  commands.push_back(summary_command());
  commands.push_back(calltree_command());
  commands.push_back(collapsed_command());
  commands.push_back(flamegraph_command());

  commands.push_back(symbolize_command());
  return commands;
}

}  // namespace sonde
