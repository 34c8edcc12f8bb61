// From addresses to the functions that reports are about.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <string_view>
#include <vector>

#include "model/catalog.h"

namespace sonde {

constexpr std::string_view kCutFrame = "[cut]";           // The root of stacks that stop short.
constexpr std::string_view kNoStackFrame = "[no stack]";  // The leaf of a sample without frames.

enum class FunctionId : uint32_t { kCut, kNoStack };

// A function is a name in a module, so overloads are one function. A stand-in such as "[kernel]"
// is its own module.
struct Function {
  std::string_view name;
  std::string_view module;
  std::string_view file;  // These two only with `Naming::by_line`.
  uint32_t line = 0;

  auto operator<=>(const Function&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Function& key) {  // NOLINT: Abseil's name.
    return Hash::combine(std::move(hash), key.name, key.module, key.file, key.line);
  }
};

// What tells functions apart.
struct Naming {
  bool raw_names = false;
  bool by_module = true;
  bool by_line = false;
};

// Looks each location up once, on first use. Its names last as long as it and the catalog do.
class FunctionTable {
 public:
  FunctionTable(const Catalog& catalog, Naming naming);

  // Outermost first, so all but the first were inlined. Never empty; valid until the next call.
  std::span<const FunctionId> at(LocationId location);

  const Function& operator[](FunctionId id) const { return functions_[index_of(id)]; }
  const Catalog& catalog() const { return catalog_; }

 private:
  struct Slice {
    uint32_t start = 0;
    uint32_t size = 0;
  };

  FunctionId intern(const Function& function);
  Function describe(const Location& location, const Frame& frame) const;

  const Catalog& catalog_;
  Naming naming_;
  StringTable made_up_names_;
  std::vector<Function> functions_;
  absl::flat_hash_map<Function, FunctionId> ids_;
  std::vector<Slice> slices_;  // By LocationId, into `chains_`.
  std::vector<FunctionId> chains_;
};

}  // namespace sonde
