#include "analysis/no_match.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/similar.h"

namespace sonde {

Error no_match(std::string_view noun, std::string_view typed,
               std::span<const std::string_view> names) {
  constexpr size_t kMaxCandidates = 8;
  std::vector<std::string_view> candidates = similar_names(typed, names, kMaxCandidates);
  const bool are_near = !candidates.empty();
  bool has_more = false;
  for (const std::string_view name : are_near ? names.first(0) : names) {
    if (std::ranges::find(candidates, name) != candidates.end()) continue;
    has_more = candidates.size() == kMaxCandidates;
    if (has_more) break;
    candidates.push_back(name);
  }

  std::string list;
  for (const std::string_view name : candidates) {
    list += fmt::format("{}'{}'", list.empty() ? "" : ", ", name);
  }
  if (has_more) list += " and more";
  return Error(fmt::format("no {} matches '{}'", noun, typed),
               are_near ? fmt::format("did you mean {}?", list)
                        : "the trace has " + (list.empty() ? "none" : list));
}

}  // namespace sonde
