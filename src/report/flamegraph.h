#pragma once

#include <string_view>

#include "report/calltree_report.h"

namespace sonde {

// More boxes than this make a browser slow.
constexpr size_t kMaxFlameBoxes = 10'000;

// One SVG file that needs nothing else, with the roots at the top. Without its script it is still a
// picture with tooltips.
void write_flamegraph_svg(Output& out, const Subject& subject, const ShownTree& tree);

// Says what was written to `svg_path`.
void write_flamegraph_json(Output& out, const Subject& subject, const ShownTree& tree,
                           std::string_view svg_path);

}  // namespace sonde
