// A trace, its summary, and any report on them as a string.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "analysis/summary.h"
#include "report/subject.h"
#include "support/trace_builder.h"

namespace sonde {

struct Rendered {
  explicit Rendered(TraceBuilder& builder, const SummaryOptions& options = {}, Query its_query = {})
      : trace(builder.build()),
        query(std::move(its_query)),
        summary(summarize(trace, query, options)) {}

  // `write(out, subject, more...)`.
  template <typename Write, typename... More>
  std::string text(Write write, More&&... more) {
    std::string result;
    Output out([&](std::string_view piece) { result += piece; }, screen);
    write(out, Subject{trace, "my app.sonde", query, summary.overview, top},
          std::forward<More>(more)...);
    out.flush();
    return result;
  }

  template <typename... Arguments>
  nlohmann::json json(Arguments&&... arguments) {
    return nlohmann::json::parse(text(std::forward<Arguments>(arguments)...));
  }

  MemoryTrace trace;
  Query query;
  Summary summary;
  Screen screen{.columns = 80};
  std::optional<uint64_t> top;
};

// All self time is in one inlined function, under a long chain of callers.
inline TraceBuilder hot_program() {
  std::string chain = "main;";
  for (int level = 18; level >= 0; --level) chain += "descend<" + std::to_string(level) + ">;";
  TraceBuilder builder;
  builder.sample(chain + "alpha|spin", 0, 600)
      .sample(chain + "beta|spin", 1, 300)
      .sample(chain + "gamma_|spin", 2, 100);
  return builder;
}

}  // namespace sonde
