// `perf-PID.map`, in which a JIT lists its code: "START SIZE NAME" on each line, in hexadecimal.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "model/string_table.h"
#include "symbols/range_map.h"
#include "symbols/resolver.h"

namespace sonde::symbols {

// Passes over lines that are not entries, or are longer than `kMaxLineBytes`.
class PerfMap {
 public:
  static constexpr size_t kMaxLineBytes = 65536;

  // The next bytes of the file, which may end anywhere. A line counts once it has ended.
  void append(std::string_view bytes);

  // The name of the last entry that covers `address`, or empty.
  std::string_view find(uint64_t address) const;

  bool empty() const { return entries_.empty(); }
  size_t heap_bytes() const { return entries_.heap_bytes() + name_bytes_; }

 private:
  void add_line(std::string_view line);

  std::string open_line_;
  StringTable names_;
  size_t name_bytes_ = 0;
  RangeMap<StringId> entries_;
};

std::unique_ptr<Resolver> make_jit_resolver(const ModuleSpec& module, FileFinder& finder,
                                            Program program);

}  // namespace sonde::symbols
