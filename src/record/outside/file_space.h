// Unwinds another process from copies of its registers and stack, and from the files that it maps.
// Where those come from is the caller's business.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "model/catalog.h"
#include "record/outside/elf_image.h"
#include "unwind/rule_cache.h"

namespace sonde {

// Executable memory in [start, end).
struct CodeMapping {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t file_offset = 0;
  std::string path;  // Empty for generated code.
  // Null if the file cannot be read. Then its locations are offsets in the file.
  std::shared_ptr<const ElfImage> image;
};

struct UnwoundStack {
  StackId stack{};
  uint8_t flags = 0;  // Of `sample_flag`.
};

class FileSpace {
 public:
  static constexpr size_t kMaxDepth = 4096;

  // Code outside every file belongs to the JIT module at `jit_map_path`.
  FileSpace(Catalog& catalog, std::string jit_map_path);

  // Replaces whatever was mapped in its range.
  void map(const CodeMapping& mapping);

  // `stack` is a copy of the memory from sp upwards.
  UnwoundStack unwind(const unwind::Registers& registers, std::span<const uint8_t> stack);

 private:
  struct Range {
    uint64_t end = 0;
    uint64_t bias = 0;
    ModuleId id = ModuleId::kNone;  // None for generated code.
    std::shared_ptr<const ElfImage> image;
    unwind::Module module{};
  };
  class Snapshot;

  const Range* range_at(uint64_t address) const;
  void unmap(uint64_t start, uint64_t end);
  LocationId intern_address(uint64_t address);

  Catalog& catalog_;
  std::string jit_map_path_;
  ModuleId jit_module_ = ModuleId::kNone;
  std::map<uint64_t, Range> ranges_;  // By start; none overlap.
  std::unique_ptr<unwind::RuleCache> cache_;
  std::vector<uint64_t> addresses_;
};

}  // namespace sonde
