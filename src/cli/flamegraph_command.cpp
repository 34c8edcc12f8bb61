#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/reading.h"
#include "report/flamegraph.h"

namespace sonde {
namespace {

struct SvgFile {
  std::string path;
  UniqueFd fd;
};

SvgFile create_svg_file(const std::string& path, int flags) {
  return {path, UniqueFd(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666))};
}

// Only a file that -o names is replaced. Otherwise "app.sonde" gives "app.svg", then "app.2.svg".
SvgFile open_svg_file(const std::optional<std::string>& named, const std::string& trace_path) {
  std::error_code ignored;
  if (named &&
      std::filesystem::equivalent(*named, trace_path == "-" ? "/dev/stdin" : trace_path, ignored)) {
    throw Error("'" + *named + "' is the trace itself", "give -o another name, such as flame.svg");
  }
  const std::string stem =
      trace_path == "-" ? "flamegraph" : std::filesystem::path(trace_path).stem();
  SvgFile file = named ? create_svg_file(*named, O_TRUNC) : create_svg_file(stem + ".svg", O_EXCL);
  for (int number = 2; !named && !file.fd && errno == EEXIST; ++number) {
    file = create_svg_file(stem + "." + std::to_string(number) + ".svg", O_EXCL);
  }
  if (!file.fd) {
    const int number = errno;
    throw system_error("cannot create '" + file.path + "'", number, "choose another place with -o");
  }
  return file;
}

int run_flamegraph(const Arguments& arguments) {
  const std::optional<std::string> named = arguments.value("output");
  if (named == "-" && arguments.has("json")) {
    throw Error("the SVG and the JSON cannot both go to standard output", "give -o a file");
  }
  const Reading reading(arguments);
  const Overview overview = survey(reading.trace(), reading.query);
  const Subject subject = reading.subject(overview);
  FunctionTable functions(subject.catalog(), {.raw_names = reading.query.raw_names});
  const ShownTree tree = show_tree(overview.profile, functions,
                                   {.children = reading.top.value_or(0), .nodes = kMaxFlameBoxes},
                                   arguments.has("inverted"));

  const bool to_file = named ? named != "-" : reading.json || isatty(STDOUT_FILENO) != 0;
  const SvgFile file = to_file ? open_svg_file(named, subject.path) : SvgFile{};
  Output svg = to_file ? open_output(file.fd.get(), "'" + file.path + "'") : standard_output();
  write_flamegraph_svg(svg, subject, tree);
  svg.flush();

  Output out = reading.json ? standard_output() : standard_error();
  if (reading.json) {
    write_flamegraph_json(out, subject, tree, file.path);
  } else {
    print_warnings(subject);
    if (to_file) out.line("Wrote " + printable(file.path) + "; open it in a browser.");
  }
  out.flush();
  return 0;
}

}  // namespace

Command flamegraph_command() {
  return reading_command(
      {.name = "flamegraph",
       .summary = "Draw the stacks as an SVG with zoom and search",
       .description = "In a browser, click a box to zoom, press / to search, and Escape to reset "
                      "both.\nWithout -o the SVG goes to standard output. If that is a terminal, "
                      "or with --json, it goes to a new file here that is named after the trace.",
       .options = {{"output", 'o', OptionKind::kValue, "FILE",
                    "The file to write; - for standard output"},
                   {.name = "inverted",
                    .help = "Start from the functions with self time, and show their callers"}},
       .examples = {{"sonde flamegraph -o flame.svg", "Draw the newest trace here"}},
       .run = run_flamegraph},
      "At most the N heaviest branches at each fork; 0, the default, for all");
}

}  // namespace sonde
