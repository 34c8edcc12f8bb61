#include "cli/commands.h"
#include "cli/console.h"
#include "cli/reading.h"
#include "report/info_report.h"

namespace sonde {
namespace {

int run_info(const Arguments& arguments) {
  const Reading reading(arguments);
  const Overview overview = survey(reading.trace(), reading.query);
  Output out = standard_output();
  (reading.json ? write_info_json : write_info_text)(out, reading.subject(overview));
  out.flush();
  return 0;
}

}  // namespace

Command info_command() {
  return reading_command(
      {.name = "info",
       .summary = "Say what a trace holds",
       .description = "Shows what was recorded and how, its processes, threads and modules, and "
                      "whatever was lost. It reads every event, so it also finds damage.",
       .examples = {{"sonde info", "Describe the newest trace here"},
                    {"sonde info --json | jq .complete", "Check that it is whole"}},
       .run = run_info},
      "At most N rows in each list; 0 for all. By default 20 in text, and all in JSON");
}

}  // namespace sonde
