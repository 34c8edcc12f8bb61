#include "cli/symbolize_report.h"

#include <array>

#include "base/text.h"
#include "base/units.h"
#include "report/layout.h"

namespace sonde {
namespace {

std::string_view source_key(SymbolSource source) {
  constexpr std::array kKeys{"not_tried", "missing", "stripped", "symbols", "debug_info"};
  return kKeys.at(static_cast<size_t>(source));
}

// What to do about the module's nameless code; none if it has none.
std::optional<std::string> next_step(const Catalog& catalog, const ModuleChange& change) {
  if (change.unnamed == 0) return std::nullopt;
  const Module& module = catalog.modules[change.module];
  const std::string path(catalog.text(module.path));
  if (change.after >= SymbolSource::kSymbols) return "its symbols do not cover this code";
  if (module.kind == ModuleKind::kJit) {
    return "no usable " + path +
           " was found; give --symbol-dir a folder that holds it, or record again with the "
           "runtime's perf map turned on";
  }
  if (path == "[vdso]") return "it is part of the kernel; install the kernel's debug package";
  if (module.build_id == StringId::kEmpty) {
    return "it has no build id; put the unstripped file of the same build at " + path;
  }
  if (change.after == SymbolSource::kMissing) {
    return path +
           " is gone or is another build; give --symbol-dir a folder that holds this "
           "build, or try --debuginfod";
  }
  return "it is stripped; install its -dbgsym package, give --symbol-dir a folder that holds the "
         "unstripped build, or try --debuginfod";
}

Lines change_table(const Screen& screen, const Catalog& catalog, const SymbolizeResult& result) {
  std::vector<TableRow> rows;
  for (const ModuleChange& change : result.changes) {
    std::string source(source_key(change.before));
    if (change.after != change.before) source.append(" -> ") += source_key(change.after);
    rows.push_back(
        {{std::string(catalog.module_name(change.module)), format_count(change.locations),
          format_count(change.improved), format_count(change.unnamed), source}});
  }
  return lay_out_table(screen,
                       {{"Module", ColumnKind::kText},
                        {"Addresses"},
                        {"Improved"},
                        {"Unnamed"},
                        {"Symbols", ColumnKind::kWideText}},
                       std::move(rows));
}

Lines advice_lines(const Screen& screen, const Catalog& catalog, const SymbolizeResult& result) {
  Lines lines;
  for (const ModuleChange& change : result.changes) {
    const Module& module = catalog.modules[change.module];
    std::string text(catalog.module_name(change.module));
    if (module.build_id != StringId::kEmpty) {
      text.append(" (build id ").append(catalog.text(module.build_id)) += ")";
    }
    if (const auto step = next_step(catalog, change)) {
      append(lines, paragraph(screen, Tone::kPlain, text + ": " + *step));
    } else if (module.kind == ModuleKind::kElf && module.build_id == StringId::kEmpty &&
               change.improved != 0) {
      append(lines, paragraph(screen, Tone::kWarning,
                              text + " has no build id: its new names are right only if it was "
                                     "not rebuilt since the recording"));
    }
  }
  return lines;
}

}  // namespace

void write_symbolize_text(Output& out, const Subject& subject, const SymbolizeResult& result) {
  const Screen& screen = out.screen();
  out.line(result.output ? "Wrote " + printable(*result.output)
                         : "Found nothing new; " + printable(subject.path) + " is unchanged");
  write_section(out, change_table(screen, subject.catalog(), result));
  write_section(out, advice_lines(screen, subject.catalog(), result));
  if (!subject.info().complete) {
    write_section(out,
                  paragraph(screen, Tone::kWarning,
                            "Warning: the trace is cut short or damaged, and stays marked so"));
  }
  if (result.output) write_section(out, {"Next: " + subject.command("summary")});
}

void write_symbolize_json(Output& out, const Subject& subject, const SymbolizeResult& result) {
  const Catalog& catalog = subject.catalog();
  JsonWriter json(out);
  write_common_fields(json, subject);
  json.field("output", result.output);
  json.list("modules", result.changes, [&](const ModuleChange& change) {
    const Module& module = catalog.modules[change.module];
    json.field("name", catalog.module_name(change.module));
    json.field("path", catalog.text(module.path));
    json.field("build_id", catalog.text(module.build_id));
    json.field("symbols_before", source_key(change.before));
    json.field("symbols", source_key(change.after));
    json.field("addresses", change.locations);
    json.field("improved", change.improved);
    json.field("unnamed", change.unnamed);
    json.field("hint", next_step(catalog, change));
  });
  json.finish();
}

}  // namespace sonde
