#include "record/outside/file_space.h"

#include <cstring>
#include <utility>

#include "model/events.h"
#include "unwind/walk.h"

namespace sonde {

// The address space as one sample saw it.
class FileSpace::Snapshot {
 public:
  Snapshot(const FileSpace& files, unwind::Region stack) : files_(files), stack_(stack) {}

  bool read_word(uint64_t address, uint64_t& word) const {
    return copy_start(stack_.from(address), word);
  }

  bool read_code(uint64_t address, unwind::CodeBytes& code) const {
    const Range* range = files_.range_at(address);
    if (range == nullptr || !range->image) return false;
    const uint64_t in_file = address - range->bias;
    return copy_start(range->image->segment_at(in_file).from(in_file), code);
  }

  bool may_be_code(uint64_t address) const { return files_.range_at(address) != nullptr; }

  const unwind::Module* find_module(uint64_t address) const {
    const Range* range = files_.range_at(address);
    return range != nullptr && range->image ? &range->module : nullptr;
  }

 private:
  template <typename Value>
  static bool copy_start(std::span<const uint8_t> bytes, Value& value) {
    if (bytes.size() < sizeof value) return false;
    std::memcpy(&value, bytes.data(), sizeof value);
    return true;
  }

  const FileSpace& files_;
  unwind::Region stack_;
};

FileSpace::FileSpace(Catalog& catalog, std::string jit_map_path)
    : catalog_(catalog),
      jit_map_path_(std::move(jit_map_path)),
      cache_(std::make_unique<unwind::RuleCache>()),
      addresses_(kMaxDepth) {}

void FileSpace::map(const CodeMapping& mapping) {
  if (mapping.start >= mapping.end) return;
  Range range{.end = mapping.end, .bias = mapping.start - mapping.file_offset};
  if (!mapping.path.empty()) {
    range.id = catalog_.intern_module(ModuleKind::kElf, mapping.path,
                                      mapping.image ? mapping.image->build_id() : "");
  }
  if (mapping.image) {
    range.bias = mapping.image->bias_of(mapping.start, mapping.file_offset).value_or(range.bias);
    range.image = mapping.image;
    range.module = mapping.image->module(range.bias);
  }
  unmap(mapping.start, mapping.end);
  ranges_.emplace(mapping.start, std::move(range));
}

void FileSpace::unmap(uint64_t start, uint64_t end) {
  for (const uint64_t edge : {start, end}) {
    if (range_at(edge) == nullptr || ranges_.contains(edge)) continue;
    Range& lower = std::prev(ranges_.upper_bound(edge))->second;
    ranges_.emplace(edge, lower);
    lower.end = edge;
  }
  bool had_rules = false;
  for (auto at = ranges_.lower_bound(start); at != ranges_.end() && at->first < end;) {
    had_rules |= at->second.image != nullptr;
    at = ranges_.erase(at);
  }
  if (had_rules) cache_->clear();
}

const FileSpace::Range* FileSpace::range_at(uint64_t address) const {
  const auto after = ranges_.upper_bound(address);
  if (after == ranges_.begin()) return nullptr;
  const Range& range = std::prev(after)->second;
  return address < range.end ? &range : nullptr;
}

LocationId FileSpace::intern_address(uint64_t address) {
  if (const Range* range = range_at(address); range != nullptr && range->id != ModuleId::kNone) {
    return catalog_.intern_location(range->id, address - range->bias);
  }
  if (jit_module_ == ModuleId::kNone) {
    jit_module_ = catalog_.intern_module(ModuleKind::kJit, jit_map_path_);
  }
  return catalog_.intern_location(jit_module_, address);
}

UnwoundStack FileSpace::unwind(const unwind::Registers& registers, std::span<const uint8_t> stack) {
  Snapshot snapshot(*this, {stack.data(), stack.size(), registers[unwind::kSp]});
  const unwind::WalkResult walk = unwind::walk(snapshot, registers, *cache_, addresses_);
  UnwoundStack result;
  for (size_t i = walk.depth; i-- > 0;) {
    result.stack = catalog_.intern_stack(result.stack, intern_address(addresses_[i]));
  }
  if (!walk.reached_root) result.flags |= sample_flag::kCut;
  if (walk.guessed) result.flags |= sample_flag::kGuessed;
  return result;
}

}  // namespace sonde
