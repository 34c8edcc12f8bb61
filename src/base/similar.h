#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace sonde {

// What someone who typed `typed` may have meant, best first: at most `limit` distinct `names`
// that contain it or are a few edits away from it, in any letter case.
std::vector<std::string_view> similar_names(std::string_view typed,
                                            std::span<const std::string_view> names, size_t limit);

}  // namespace sonde
