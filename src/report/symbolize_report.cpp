#include "report/symbolize_report.h"

#include "base/text.h"
#include "base/units.h"
#include "report/layout.h"
#include "report/symbol_advice.h"

namespace sonde {
namespace {

// What to do about the module; none if nothing is amiss.
std::optional<std::string> next_step(const Catalog& catalog, const ModuleChange& change) {
  if (change.contradicted) {
    return "it has no build id, and the file at its path does not give the stored names, so that "
           "file was not used";
  }
  if (change.unnamed == 0) return std::nullopt;
  return advice_on_names(catalog, change.module).text;
}

Lines change_table(const Screen& screen, const Catalog& catalog, const SymbolizeResult& result) {
  std::vector<TableRow> rows;
  for (const ModuleChange& change : result.changes) {
    std::string source(symbol_source_key(change.before));
    if (change.after != change.before) source.append(" -> ") += symbol_source_key(change.after);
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

Lines advice_lines(const Screen& screen, const Subject& subject, const SymbolizeResult& result) {
  const Catalog& catalog = subject.catalog();
  Lines lines;
  for (const ModuleChange& change : result.changes) {
    const Module& module = catalog.modules[change.module];
    std::string text(catalog.module_name(change.module));
    if (module.build_id != StringId::kEmpty) {
      text.append(" (build id ").append(catalog.text(module.build_id)) += ")";
    }
    if (const auto step = next_step(catalog, change)) {
      append(lines, paragraph(screen, Tone::kPlain, text + ": " + *step));
    }
  }
  for (const Warning& warning : subject.info().warnings) {
    if (warning.code != kUnverifiedNamesCode) continue;
    append(lines, paragraph(screen, Tone::kWarning, "Warning: " + warning.message));
  }
  return lines;
}

}  // namespace

void write_symbolize_text(Output& out, const Subject& subject, const SymbolizeResult& result) {
  const Screen& screen = out.screen();
  out.line(result.output ? "Wrote " + printable(*result.output)
                         : "Found nothing new; " + printable(subject.path) + " is unchanged");
  write_section(out, change_table(screen, subject.catalog(), result));
  write_section(out, advice_lines(screen, subject, result));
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
    json.field("symbols_before", symbol_source_key(change.before));
    json.field("symbols", symbol_source_key(change.after));
    json.field("addresses", change.locations);
    json.field("improved", change.improved);
    json.field("unnamed", change.unnamed);
    json.field("hint", next_step(catalog, change));
  });
  json.finish();
}

}  // namespace sonde
