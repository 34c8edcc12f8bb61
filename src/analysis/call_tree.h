// Stacks merged by function.
#pragma once

#include <limits>
#include <vector>

#include "analysis/function_table.h"
#include "analysis/profile.h"

namespace sonde {

struct CallNode {
  static constexpr uint32_t kNoParent = std::numeric_limits<uint32_t>::max();

  FunctionId function{};
  uint32_t parent = kNoParent;  // An index into the tree.
  uint32_t depth = 0;           // Zero for a root.
  bool inlined = false;         // In every stack that passes through here.
  int64_t self = 0;             // Of the stacks that end here.
  int64_t total = 0;
};

// In depth-first order: a node's descendants follow it. Siblings are ordered by weight, heaviest
// first, and then by name. Cut stacks are under the root FunctionId::kCut.
using CallTree = std::vector<CallNode>;

CallTree build_call_tree(const Profile& profile, FunctionTable& functions);

// The same tree with siblings in the order of their names.
CallTree sorted_by_name(const CallTree& tree, const FunctionTable& functions);

// What a view of a tree leaves out. Zero is no limit.
struct TreeLimits {
  uint64_t levels = 0;
  uint64_t children = 0;  // Of each node, and roots.
  int64_t min_total = 0;
  size_t nodes = 0;  // The heaviest stay.
};

struct TreeView {
  CallTree nodes;
  bool truncated = false;
};

TreeView prune(const CallTree& tree, const TreeLimits& limits);

// The tree of the reversed stacks: its roots are the functions with self weight, and a node's
// children are its callers. That can be far larger than `tree`, so only what `limits` keep is
// built.
TreeView invert(const CallTree& tree, const FunctionTable& functions, const TreeLimits& limits);

}  // namespace sonde
