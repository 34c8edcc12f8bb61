#include "report/calltree_report.h"

#include <fmt/core.h>

#include "report/caveats.h"
#include "report/heading.h"
#include "report/summary_tables.h"

namespace sonde {
namespace {

// The lines that lead to each node. Only a fork indents, so a deep stack takes no width.
class TreeGuides {
 public:
  TreeGuides(const CallTree& tree, size_t max_levels)
      : tree_(tree), max_levels_(max_levels), children_(tree.size() + 1), seen_(tree.size() + 1) {
    for (const CallNode& node : tree) ++children_[node.parent + 1];
  }

  // For each node in turn.
  std::string next(uint32_t index) {
    const CallNode& node = tree_[index];
    const uint32_t family = node.parent + 1;  // Zero for the roots.
    levels_by_depth_.resize(node.depth);
    continues_.resize(node.depth == 0 ? 0 : levels_by_depth_.back());
    const bool is_fork = children_[family] > 1;
    if (is_fork) continues_.push_back(++seen_[family] < children_[family]);
    levels_by_depth_.push_back(continues_.size());

    // Past the width that guides may take, a number stands for the outer ones.
    const size_t hidden =
        continues_.empty() ? 0 : (continues_.size() - 1) / max_levels_ * max_levels_;
    std::string guides = hidden > 0 ? fmt::format("+{} ", hidden) : "";
    for (size_t level = hidden; level < continues_.size(); ++level) {
      if (is_fork && level + 1 == continues_.size()) {
        guides += continues_[level] ? "├ " : "└ ";
      } else {
        guides += continues_[level] ? "│ " : "  ";
      }
    }
    return guides;
  }

 private:
  const CallTree& tree_;
  size_t max_levels_;
  std::vector<uint32_t> children_;
  std::vector<uint32_t> seen_;
  std::vector<size_t> levels_by_depth_;
  std::vector<bool> continues_;  // For each fork on the path, whether it has more branches.
};

}  // namespace

ShownTree show_tree(const Profile& profile, FunctionTable& functions, const TreeLimits& limits,
                    bool inverted) {
  const CallTree tree = build_call_tree(profile, functions);
  return {functions, inverted ? invert(tree, functions, limits) : prune(tree, limits), inverted};
}

void write_calltree_text(Output& out, const Subject& subject, const ShownTree& tree) {
  const Screen& screen = out.screen();
  const CallTree& nodes = tree.view.nodes;
  const int64_t whole = subject.overview.profile.weight;
  TreeGuides guides(nodes, screen.columns / 8);
  std::vector<TableRow> rows;
  for (uint32_t index = 0; index < nodes.size(); ++index) {
    const CallNode& node = nodes[index];
    const Function& function = tree.functions[node.function];
    const bool stays_in_module =
        node.parent != CallNode::kNoParent &&
        tree.functions[nodes[node.parent].function].module == function.module;
    rows.push_back(
        {.cells = {percent_text(node.total, whole), subject.weight_text(node.total),
                   node.self > 0 && !tree.inverted ? percent_text(node.self, whole) : "",
                   std::string(function.name), stays_in_module ? "" : module_cell(function)},
         .before_name = guides.next(index),
         .after_name = node.inlined ? " (inlined)" : ""});
  }
  std::vector<Column> columns = function_columns(subject, SortKey::kTotal);
  if (tree.inverted) columns.front().title = "Self";
  write_lines(out, heading_lines(screen, subject));
  write_section(out, lay_out_table(screen, columns, std::move(rows)));

  std::string note = subject.overview.profile.stacks.empty() ? "There are no samples." : "";
  if (!nodes.empty()) {
    note = fmt::format("Under each function are its {}; only forks indent.",
                       tree.inverted ? "callers" : "callees");
  }
  if (tree.view.truncated)
    note += (note.empty() ? "" : " ") + std::string("--min-pct, --depth or --top hid some.");
  Lines notes = paragraph(screen, Tone::kFaint, note);
  append(notes, warning_lines(screen, subject));
  write_section(out, notes);
}

void write_calltree_json(Output& out, const Subject& subject, const ShownTree& tree) {
  const Profile& profile = subject.overview.profile;
  JsonWriter json(out);
  write_common_fields(json, subject);
  json.field("samples", profile.samples);
  json.field("inverted", tree.inverted);
  json.field("truncated", tree.view.truncated);
  json.list("nodes", tree.view.nodes, [&](const CallNode& node) {
    json.field("name", tree.functions[node.function].name);
    json.field("module", tree.functions[node.function].module);
    json.field("depth", node.depth);
    json.field("parent",
               node.parent == CallNode::kNoParent ? std::nullopt : std::optional(node.parent));
    write_weight_fields(json, subject,
                        {.self = node.self, .total = node.total, .whole = profile.weight});
    json.field("inlined", node.inlined);
  });
  json.finish();
}

}  // namespace sonde
