#include "analysis/call_tree.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace sonde {
namespace {

constexpr uint32_t kNoParent = CallNode::kNoParent;

auto heaviest_first(const FunctionTable& functions) {
  return [&functions](const CallNode& left, const CallNode& right) {
    if (left.total != right.total) return left.total > right.total;
    return functions[left.function] < functions[right.function];
  };
}

// Puts `nodes`, where a parent comes before its children, into depth-first order.
template <typename Less>
CallTree arrange(const std::vector<CallNode>& nodes, Less sibling_order) {
  std::vector<uint32_t> sizes(nodes.size(), 1);
  for (size_t node = nodes.size(); node-- > 0;) {
    if (nodes[node].parent != kNoParent) sizes[nodes[node].parent] += sizes[node];
  }
  std::vector<uint32_t> order(nodes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](uint32_t left, uint32_t right) {
    // Adding one puts the roots first, so every node is placed after its parent.
    if (nodes[left].parent == nodes[right].parent) return sibling_order(nodes[left], nodes[right]);
    return nodes[left].parent + 1 < nodes[right].parent + 1;
  });

  CallTree tree(nodes.size());
  std::vector<uint32_t> places(nodes.size());
  uint32_t parent = kNoParent;
  uint32_t next_place = 0;
  for (const uint32_t node : order) {
    if (nodes[node].parent != parent) {
      parent = nodes[node].parent;
      next_place = places[parent] + 1;
    }
    places[node] = next_place;
    tree[next_place] = nodes[node];
    if (parent != kNoParent) tree[next_place].parent = places[parent];
    next_place += sizes[node];
  }
  return tree;
}

class StackMerger {
 public:
  explicit StackMerger(FunctionTable& functions) : functions_(functions) {}

  void add(const StackWeight& row) {
    uint32_t node = node_of(row.stack, row.cut);
    if (row.stack == StackId::kEmpty) node = child_of(node, FunctionId::kNoStack, false);
    nodes_[node].self += row.weight;
    nodes_[node].total += row.weight;
  }

  std::vector<CallNode> finish() && {
    for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
      if (node->parent != kNoParent) nodes_[node->parent].total += node->total;
    }
    return std::move(nodes_);
  }

 private:
  // Climbs only as far as a stack that is known, so each stack is visited once in all.
  uint32_t node_of(StackId stack, bool cut) {
    const auto& stacks = functions_.catalog().stacks;
    uint32_t node = cut ? child_of(kNoParent, FunctionId::kCut, false) : kNoParent;
    for (; stack != StackId::kEmpty; stack = stacks[stack].parent) {
      if (const auto known = by_stack_.find({stack, cut}); known != by_stack_.end()) {
        node = known->second;
        break;
      }
      unknown_.push_back(stack);
    }
    for (; !unknown_.empty(); unknown_.pop_back()) {
      bool inlined = false;
      for (const FunctionId function : functions_.at(stacks[unknown_.back()].location)) {
        node = child_of(node, function, std::exchange(inlined, true));
      }
      by_stack_[{unknown_.back(), cut}] = node;
    }
    return node;
  }

  uint32_t child_of(uint32_t parent, FunctionId function, bool inlined) {
    const auto [entry, is_new] =
        children_.try_emplace({parent, function}, static_cast<uint32_t>(nodes_.size()));
    if (is_new) {
      const uint32_t depth = parent == kNoParent ? 0 : nodes_[parent].depth + 1;
      nodes_.push_back({.function = function, .parent = parent, .depth = depth, .inlined = true});
    }
    if (!inlined) nodes_[entry->second].inlined = false;
    return entry->second;
  }

  FunctionTable& functions_;
  std::vector<CallNode> nodes_;
  absl::flat_hash_map<std::pair<StackId, bool>, uint32_t> by_stack_;
  absl::flat_hash_map<std::pair<uint32_t, FunctionId>, uint32_t> children_;
  std::vector<StackId> unknown_;
};

bool is_within_limits(const CallNode& node, uint64_t heavier_siblings, const TreeLimits& limits) {
  return node.total >= limits.min_total && (limits.levels == 0 || node.depth < limits.levels) &&
         (limits.children == 0 || heavier_siblings < limits.children);
}

// Grows the inverted tree from its heaviest unbuilt node, so it can stop at any size.
class Inverter {
 public:
  Inverter(const CallTree& tree, const FunctionTable& functions, const TreeLimits& limits)
      : tree_(tree), functions_(functions), limits_(limits) {}

  TreeView run() && {
    std::vector<Walker> leaves;
    for (uint32_t node = 0; node < tree_.size(); ++node) {
      if (tree_[node].self > 0) leaves.push_back({node, tree_[node].self});
    }
    branch(std::move(leaves), kNoParent);
    while (!pending_.empty() && (limits_.nodes == 0 || view_.nodes.size() < limits_.nodes)) {
      std::ranges::pop_heap(pending_, {}, total_of);
      Branch next = std::move(pending_.back());
      pending_.pop_back();
      build(next);
    }
    view_.truncated = view_.truncated || !pending_.empty();
    view_.nodes = arrange(view_.nodes, heaviest_first(functions_));
    return std::move(view_);
  }

 private:
  // Stacks on their way to the root, which have reached `node` of the original tree.
  struct Walker {
    uint32_t node;
    int64_t weight;
  };
  struct Branch {
    CallNode node;
    std::vector<Walker> walkers;
  };

  static int64_t total_of(const Branch& branch) { return branch.node.total; }

  void build(Branch& next) {
    std::vector<Walker> callers;
    for (const Walker& walker : next.walkers) {
      const uint32_t caller = tree_[walker.node].parent;
      if (caller == kNoParent) {
        next.node.self += walker.weight;
      } else {
        callers.push_back({caller, walker.weight});
      }
    }
    view_.nodes.push_back(next.node);
    branch(std::move(callers), static_cast<uint32_t>(view_.nodes.size() - 1));
  }

  // Divides `walkers` by function, into the children of `parent`.
  void branch(std::vector<Walker> walkers, uint32_t parent) {
    std::ranges::sort(walkers, {}, [this](Walker walker) { return tree_[walker.node].function; });
    const uint32_t depth = parent == kNoParent ? 0 : view_.nodes[parent].depth + 1;
    std::vector<Branch> children;
    for (const Walker& walker : walkers) {
      const CallNode& at = tree_[walker.node];
      if (children.empty() || children.back().node.function != at.function) {
        children.push_back(
            {{.function = at.function, .parent = parent, .depth = depth, .inlined = true}});
      }
      CallNode& child = children.back().node;
      child.total += walker.weight;
      child.inlined = child.inlined && at.inlined;
      children.back().walkers.push_back(walker);
    }
    std::ranges::sort(children, heaviest_first(functions_), &Branch::node);
    for (size_t rank = 0; rank < children.size(); ++rank) {
      if (!is_within_limits(children[rank].node, rank, limits_)) {
        view_.truncated = true;
        break;
      }
      pending_.push_back(std::move(children[rank]));
      std::ranges::push_heap(pending_, {}, total_of);
    }
  }

  const CallTree& tree_;
  const FunctionTable& functions_;
  const TreeLimits& limits_;
  std::vector<Branch> pending_;  // A heap.
  TreeView view_;
};

// The nodes for which `keep(index)` holds, as it did for all their ancestors.
template <typename Keep>
CallTree subtree(const CallTree& tree, Keep keep) {
  CallTree kept;
  std::vector<uint32_t> places(tree.size(), kNoParent);
  for (uint32_t index = 0; index < tree.size(); ++index) {
    CallNode node = tree[index];
    if (node.parent != kNoParent) {
      node.parent = places[node.parent];
      if (node.parent == kNoParent) continue;
    }
    if (!keep(index)) continue;
    places[index] = static_cast<uint32_t>(kept.size());
    kept.push_back(node);
  }
  return kept;
}

}  // namespace

CallTree build_call_tree(const Profile& profile, FunctionTable& functions) {
  StackMerger merger(functions);
  for (const StackWeight& row : profile.stacks) merger.add(row);
  return arrange(std::move(merger).finish(), heaviest_first(functions));
}

CallTree sorted_by_name(const CallTree& tree, const FunctionTable& functions) {
  return arrange(tree, [&functions](const CallNode& left, const CallNode& right) {
    return functions[left.function] < functions[right.function];
  });
}

TreeView prune(const CallTree& tree, const TreeLimits& limits) {
  std::vector<uint32_t> children_seen(tree.size() + 1);  // The roots are counted first.
  CallTree nodes = subtree(tree, [&](uint32_t index) {
    return is_within_limits(tree[index], children_seen[tree[index].parent + 1]++, limits);
  });
  if (limits.nodes != 0 && nodes.size() > limits.nodes) {
    // In this order no node comes before its parent.
    const auto rank = [&](uint32_t index) { return std::pair(-nodes[index].total, index); };
    std::vector<uint32_t> order(nodes.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::nth_element(order, order.begin() + static_cast<ptrdiff_t>(limits.nodes), {}, rank);
    const auto first_dropped = rank(order[limits.nodes]);
    nodes = subtree(nodes, [&](uint32_t index) { return rank(index) < first_dropped; });
  }
  const bool truncated = nodes.size() < tree.size();
  return {std::move(nodes), truncated};
}

TreeView invert(const CallTree& tree, const FunctionTable& functions, const TreeLimits& limits) {
  return Inverter(tree, functions, limits).run();
}

}  // namespace sonde
