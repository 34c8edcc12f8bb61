// Weights by function, by module and by source line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/call_tree.h"

namespace sonde {

enum class SortKey : uint8_t { kSelf, kTotal };

struct InlinedWeight {
  FunctionId function{};
  int64_t self = 0;
};

struct FunctionRow {
  FunctionId function{};
  bool inlined = true;  // Wherever it appears.
  uint32_t depth = 0;   // Of its appearance nearest to a root.
  int64_t self = 0;     // Of stacks that end in it, whether or not it was inlined.
  int64_t total = 0;    // Of stacks that hold it, once or more often.
  // Of stacks that end in its own machine code, which holds the functions inlined into it. Like
  // `self`, this adds up to the whole.
  int64_t body = 0;
  std::vector<InlinedWeight> body_inlined;  // Heaviest first.
};

// Every function in a stack, heaviest first. `tree` is that of `profile`.
std::vector<FunctionRow> weigh_functions(const Profile& profile, const CallTree& tree,
                                         FunctionTable& functions, SortKey key);

struct ModuleRow {
  std::string_view name;
  int64_t self = 0;
  int64_t total = 0;
};

// Every module in a stack, by self weight.
std::vector<ModuleRow> weigh_modules(const CallTree& tree, const FunctionTable& functions);

// The lines of the function that `typed` names, from a table made with `Naming::by_line`. The name
// may lack its scope and template arguments. Throws Error if it fits no function, or several.
std::vector<FunctionRow> weigh_lines(const Profile& profile, FunctionTable& lines,
                                     const std::string& typed, SortKey key);

// Where stacks end in code that has no name.
struct NamelessCode {
  ModuleId module{};
  int64_t self = 0;
};

struct NameGaps {
  std::vector<NamelessCode> unnamed;  // No symbol covers it. Heaviest first.
  int64_t unresolved = 0;             // Never looked up, as when the recorder was killed.
};

NameGaps find_name_gaps(const Profile& profile, const Catalog& catalog);

}  // namespace sonde
