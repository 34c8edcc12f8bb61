#include "cli/symbol_options.h"

#include <filesystem>

#include "base/error.h"

namespace sonde {

Option symbol_dir_option() {
  return {"symbol-dir", 0, OptionKind::kRepeatable, "DIR",
          "Search this folder and its subfolders for unstripped or debug files; may be repeated"};
}

Option debuginfod_option() {
  return {.name = "debuginfod", .help = "Ask the servers in DEBUGINFOD_URLS"};
}

SymbolOptions symbol_options_of(const Arguments& arguments) {
  SymbolOptions options{arguments.values("symbol-dir"), arguments.has("debuginfod")};
  for (const std::string& dir : options.symbol_dirs) {
    std::error_code error;
    const std::filesystem::directory_iterator listing(dir, error);
    if (error) {
      throw system_error("cannot search '" + dir + "'", error.value(),
                         "give --symbol-dir a folder that holds unstripped or debug files");
    }
  }
  return options;
}

}  // namespace sonde
