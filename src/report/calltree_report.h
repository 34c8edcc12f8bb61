#pragma once

#include "analysis/call_tree.h"
#include "report/subject.h"

namespace sonde {

// A tree as it is shown.
struct ShownTree {
  const FunctionTable& functions;
  TreeView view;
  bool inverted = false;
};

ShownTree show_tree(const Profile& profile, FunctionTable& functions, const TreeLimits& limits,
                    bool inverted);

void write_calltree_text(Output& out, const Subject& subject, const ShownTree& tree);
void write_calltree_json(Output& out, const Subject& subject, const ShownTree& tree);

}  // namespace sonde
