#pragma once

#include <vector>

#include "analysis/function_table.h"

namespace sonde {

struct StackFrame {
  Function function;  // With its file and line.
  bool inlined = false;
};

// One stack, leaf first, from a table made with `Naming::by_line`.
inline std::vector<StackFrame> stack_frames(StackId stack, FunctionTable& lines) {
  std::vector<StackFrame> frames;
  for (; stack != StackId::kEmpty; stack = lines.catalog().stacks[stack].parent) {
    const auto chain = lines.at(lines.catalog().stacks[stack].location);
    for (size_t level = chain.size(); level-- > 0;) {
      frames.push_back({.function = lines[chain[level]], .inlined = level > 0});
    }
  }
  return frames;
}

}  // namespace sonde
