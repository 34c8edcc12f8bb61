#include "base/similar.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <string>
#include <tuple>

namespace sonde {
namespace {

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t column = 1; column < row.size(); ++column) {
      const size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string_view> similar_names(std::string_view typed,
                                            std::span<const std::string_view> names, size_t limit) {
  constexpr size_t kMaxEdits = 2;
  constexpr size_t kMaxComparedBytes = 64;  // Edit distance takes quadratic time.
  const std::string wanted = absl::AsciiStrToLower(std::string(typed));
  const size_t allowed_edits = std::min(kMaxEdits, wanted.size() / 2);

  std::set<std::tuple<size_t, size_t, std::string_view>> best;  // Edits, length, name.
  std::string lower;
  for (const std::string_view name : names) {
    lower = name;
    absl::AsciiStrToLower(&lower);
    if (lower.find(wanted) != std::string::npos) {
      best.emplace(0, name.size(), name);
    } else if (name.size() <= std::min(wanted.size() + allowed_edits, kMaxComparedBytes) &&
               wanted.size() <= name.size() + allowed_edits) {
      const size_t edits = edit_distance(wanted, lower);
      if (edits <= allowed_edits) best.emplace(edits, name.size(), name);
    }
    if (best.size() > limit) best.erase(std::prev(best.end()));
  }
  std::vector<std::string_view> result;
  result.reserve(best.size());
  for (const auto& [edits, length, name] : best) result.push_back(name);
  return result;
}

}  // namespace sonde
