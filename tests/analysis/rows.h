// A summary's rows by name, copied so that they outlive the trace.
#pragma once

#include <map>
#include <string>

#include "analysis/summary.h"
#include "support/trace_builder.h"

namespace sonde {

inline std::map<std::string, ZoneRow> zones_by_name(const Breakdown& breakdown) {
  std::map<std::string, ZoneRow> rows;
  for (const ZoneRow& row : breakdown.zones) {
    rows[std::string(row.name) + (row.domain.empty() ? "" : "@") + std::string(row.domain)] = row;
  }
  return rows;
}

inline std::map<std::string, ZoneRow> summarize_zones(MemoryTrace trace, const Filter& filter = {},
                                                      const SummaryOptions& options = {}) {
  return zones_by_name(summarize(trace, {.filter = filter}, options).whole);
}

inline std::map<std::string, FunctionRow> summarize_functions(MemoryTrace trace,
                                                              const Query& query = {}) {
  const Summary summary = summarize(trace, query, {});
  std::map<std::string, FunctionRow> rows;
  for (const FunctionRow& row : summary.whole.functions) {
    rows[std::string(summary.functions[row.function].name)] = row;
  }
  return rows;
}

}  // namespace sonde
