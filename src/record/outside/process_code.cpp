#include "record/outside/process_code.h"

#include <filesystem>
#include <string_view>

namespace sonde {
namespace {

constexpr std::string_view kVdsoName = "[vdso]";

// Whether a mapping's name is one that the kernel gives to memory with no file on any disk.
bool names_plain_memory(std::string_view name) {
  return !name.starts_with('/') || name.starts_with("//anon") || name.starts_with("/memfd:") ||
         name.starts_with("/dev/zero") || name.starts_with("/anon_hugepage");
}

}  // namespace

CodeMapping ProcessCode::resolve(const procfs::MapsEntry& entry) {
  const auto [known, is_new] = images_.try_emplace({entry.name, entry.inode});
  if (is_new) known->second = open_image(entry.name);
  CodeMapping mapping{entry.start, entry.end, entry.file_offset, {}, known->second};
  if (mapping.image || !names_plain_memory(entry.name)) {
    constexpr std::string_view kDeleted = " (deleted)";
    mapping.path = entry.name;
    if (mapping.path.ends_with(kDeleted)) mapping.path.resize(entry.name.size() - kDeleted.size());
  }
  return mapping;
}

std::shared_ptr<const ElfImage> ProcessCode::open_image(const std::string& name) const {
  if (name == kVdsoName) return ElfImage::own_vdso();
  // This link leads to the program even after it has been deleted or replaced.
  const std::string program = procfs::path_of(pid_, "exe");
  std::error_code error;
  if (!name.empty() && std::filesystem::read_symlink(program, error) == name) {
    if (auto image = ElfImage::open(program)) return image;
  }
  if (names_plain_memory(name)) return nullptr;
  return ElfImage::open(name);
}

}  // namespace sonde
