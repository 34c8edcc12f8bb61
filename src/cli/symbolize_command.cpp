#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/reading.h"
#include "cli/symbolize_report.h"
#include "store/writer.h"
#include "symbols/symbolizer.h"

namespace sonde {
namespace {

constexpr const char* kWriteElsewhereHint = "write a new trace with -o FILE";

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

// The kernel grants a read lease only on a file that nobody has open for writing.
bool is_being_written(const std::string& path) {
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  // Should a writer come before the file is closed, the notice is a signal that does nothing.
  return file && fcntl(file.get(), F_SETSIG, SIGURG) == 0 &&
         fcntl(file.get(), F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
}

// Refuses to replace a file with less than it holds. `read_bytes` is its size when it was opened.
void check_nothing_is_lost(const std::string& path, const TraceInfo& info, uintmax_t read_bytes) {
  const auto refuse = [&](const std::string& reason) {
    throw Error("'" + path + "' " + reason + ", so it is left as it is", kWriteElsewhereHint);
  };
  if (info.format != "sonde") refuse("is in another tool's format");
  for (const Warning& warning : info.warnings) {
    if (warning.code == "damaged") refuse("is damaged, and only its intact parts can be copied");
    if (warning.code == "unknown_data") refuse("holds data that only a newer sonde can copy");
  }
  std::error_code error;
  if (is_being_written(path) || std::filesystem::file_size(path, error) != read_bytes) {
    refuse("is still being written");
  }
}

// A new file that takes the place of another only once it is whole.
class Replacement {
 public:
  explicit Replacement(const std::string& path) : name_("'" + path + "'") {
    std::error_code error;
    target_ = std::filesystem::weakly_canonical(path, error);  // A link stays a link.
    if (error) fail(error.value());
    struct stat old{};
    const bool exists = stat(target_.c_str(), &old) == 0;
    if (path == "-" || (exists && !S_ISREG(old.st_mode))) {
      throw Error(name_ + " is not a regular file", kWriteElsewhereHint);
    }
    if (exists && access(target_.c_str(), W_OK) != 0) fail(errno);
    draft_ = std::filesystem::path(target_).replace_filename(".sonde-XXXXXX");
    file_ = UniqueFd(mkostemp(draft_.data(), O_CLOEXEC));
    if (!file_) fail(errno);
    // As far as this user and this file system can, it keeps the owner and the mode.
    const mode_t mask = umask(0);
    umask(mask);
    if (exists) std::ignore = fchown(file_.get(), old.st_uid, old.st_gid);
    fchmod(file_.get(), exists ? old.st_mode & 0777 : 0666 & ~mask);
  }

  ~Replacement() {
    if (file_) unlink(draft_.c_str());
  }

  void write(Trace& trace) { write_trace(trace, file_.get(), name_); }

  void commit() {
    if (fsync(file_.get()) != 0 || std::rename(draft_.c_str(), target_.c_str()) != 0) fail(errno);
    file_.reset();
  }

 private:
  [[noreturn]] void fail(int number) const {
    throw system_error("cannot write " + name_, number, "choose another place with -o");
  }

  std::string name_;
  std::string target_;
  std::string draft_;
  UniqueFd file_;
};

int run_symbolize(const Arguments& arguments) {
  const SymbolOptions options = symbol_options_of(arguments);
  const std::optional<std::string> named = arguments.value("output");
  // Before the search, which may be long.
  std::optional<Replacement> replacement;
  if (named) replacement.emplace(*named);

  const Reading reading(arguments);
  const std::string& path = reading.opened.path;
  if (!named && path == "-") {
    throw Error("a trace on standard input cannot be rewritten", kWriteElsewhereHint);
  }
  std::error_code error;
  const uintmax_t read_bytes = std::filesystem::file_size(path, error);
  const bool in_place = !named || std::filesystem::equivalent(*named, path, error);

  SymbolizeResult result{.changes = improve_symbols(reading.trace().catalog(), options)};
  // This reads every event, so afterwards all damage is known.
  const Overview overview = survey(reading.trace(), reading.query);
  if (!in_place || std::ranges::any_of(result.changes, &ModuleChange::changed)) {
    result.output = named.value_or(path);
    if (!replacement) replacement.emplace(path);
    replacement->write(reading.trace());
    if (in_place) check_nothing_is_lost(path, reading.trace().info(), read_bytes);
    replacement->commit();
  }

  Subject subject = reading.subject(overview);
  subject.path = result.output.value_or(path);
  Output out = standard_output();
  (reading.json ? write_symbolize_json : write_symbolize_text)(out, subject, result);
  out.flush();
  return 0;
}

}  // namespace

Command symbolize_command() {
  using enum OptionKind;
  return {
      .name = "symbolize",
      .summary = "Add function names and lines to a trace",
      .description =
          "Looks every address up again: in the modules themselves, in installed debug files, and "
          "where the options say. A file is used only if it has the recorded build id, and no "
          "stored name is lost.\nWithout -o the trace is replaced, atomically.",
      .positionals = {{.name = "TRACE",
                       .help = "A file, or - for standard input. By default the newest .sonde "
                               "file here"}},
      .options = {{"symbol-dir", 0, kRepeatable, "DIR",
                   "Search this folder and its subfolders for unstripped or debug files; may be "
                   "repeated"},
                  {.name = "debuginfod", .help = "Ask the servers in DEBUGINFOD_URLS"},
                  {"output", 'o', kValue, "FILE", "Write here, and leave the trace as it is"},
                  {.name = "json", .help = "Print one JSON object"}},
      .examples = {{"sonde symbolize app.sonde --symbol-dir build", "Use the unstripped build"},
                   {"sonde symbolize --debuginfod", "Fetch debug files for the newest trace here"}},
      .run = run_symbolize};
}

}  // namespace sonde
