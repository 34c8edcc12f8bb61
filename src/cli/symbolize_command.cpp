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
#include "cli/symbol_options.h"
#include "report/symbolize_report.h"
#include "store/writer.h"
#include "symbols/symbolizer.h"

namespace sonde {
namespace {

constexpr const char* kWriteElsewhereHint = "write a new trace with -o FILE";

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
    if (exists) old_ = old;
    if (exists && access(target_.c_str(), W_OK) != 0) fail(errno);
    if (access(std::filesystem::path(target_).replace_filename(".").c_str(), W_OK | X_OK) != 0)
      fail(errno);
  }

  ~Replacement() {
    if (file_) unlink(draft_.c_str());
  }

  // Nothing is created before this, so an interrupted search leaves nothing behind.
  void write(Trace& trace) {
    draft_ = std::filesystem::path(target_).replace_filename(".sonde-XXXXXX");
    file_ = UniqueFd(mkostemp(draft_.data(), O_CLOEXEC));
    if (!file_) fail(errno);
    // As far as this user and this file system can, it keeps the owner and the mode.
    const mode_t mask = umask(0);
    umask(mask);
    if (old_) std::ignore = fchown(file_.get(), old_->st_uid, old_->st_gid);
    fchmod(file_.get(), old_ ? old_->st_mode & 0777 : 0666 & ~mask);
    write_trace(trace, file_.get(), name_);
  }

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
  std::optional<struct stat> old_;
  std::string draft_;
  UniqueFd file_;
};

// The warning is stored, since whoever reads the trace later relies on these names too.
void warn_of_unverified_names(Trace& trace, const std::vector<ModuleChange>& changes) {
  for (const ModuleChange& change : changes) {
    const Module& module = trace.catalog().modules[change.module];
    if (module.kind != ModuleKind::kElf || module.build_id != StringId::kEmpty ||
        change.improved == 0)
      continue;
    trace.info().add_warning(kUnverifiedNamesCode,
                             std::string(trace.catalog().module_name(change.module)) +
                                 " has no build id, so the names added to it later are right only "
                                 "if it was not rebuilt since the recording");
  }
}

int run_symbolize(const Arguments& arguments) {
  const SymbolOptions options = symbol_options_of(arguments);
  const std::optional<std::string> named = arguments.value("output");
  // Refuses a bad place before the search, which may be long.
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

  SymbolizeResult result{.changes = improve_symbols(reading.trace().catalog(), options,
                                                    reading.trace().info().wall_start_ns)};
  warn_of_unverified_names(reading.trace(), result.changes);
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
      .options = {symbol_dir_option(),
                  debuginfod_option(),
                  {"output", 'o', kValue, "FILE", "Write here, and leave the trace as it is"},
                  {.name = "json", .help = "Print one JSON object"}},
      .examples = {{"sonde symbolize app.sonde --symbol-dir build", "Use the unstripped build"},
                   {"sonde symbolize --debuginfod", "Fetch debug files for the newest trace here"}},
      .run = run_symbolize};
}

}  // namespace sonde
