// What `sonde symbolize` prints.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/output.h"
#include "report/subject.h"
#include "symbols/symbolizer.h"

namespace sonde {

struct SymbolizeResult {
  std::vector<ModuleChange> changes;
  std::optional<std::string> output;  // The file that was written.
};

void write_symbolize_text(Output& out, const Subject& subject, const SymbolizeResult& result);
void write_symbolize_json(Output& out, const Subject& subject, const SymbolizeResult& result);

}  // namespace sonde
