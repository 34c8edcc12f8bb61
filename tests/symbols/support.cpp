#include "symbols/support.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <utility>

#include "base/file.h"

namespace sonde::symbols {
namespace {

std::map<std::string, Spot> probed_spots;

__attribute__((noinline)) void record_spot(const char* label, int line, int caller, int outer) {
  Spot& spot = probed_spots[label];
  spot.address = reinterpret_cast<uint64_t>(__builtin_return_address(0)) - 1;
  for (const int number : {line, caller, outer}) {
    if (number != 0) spot.lines.push_back(static_cast<uint32_t>(number));
  }
}

}  // namespace

Folder::Folder() : path_(std::filesystem::temp_directory_path() / "sonde-symbols-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
}

Folder::~Folder() { std::filesystem::remove_all(path_); }

void Folder::write(const std::string& name, const std::string& bytes) const {
  std::ofstream(*this / name, std::ios::binary) << bytes;
}

std::string Folder::run(const std::string& command) const {
  const std::string script =
      "cd '" + path_ + "' && export LC_ALL=C && (" + command + ") >.out 2>&1";
  const int status = std::system(script.c_str());
  std::string output = read_file(*this / ".out").value_or("");
  if (status != 0) throw std::runtime_error(command + " failed: " + output);
  return output;
}

bool has_tool(const std::string& name) {
  return std::system((name + " --version >/dev/null 2>&1").c_str()) == 0;
}

std::string subject(const std::string& build) { return SUBJECT_BUILD_DIR "/" + build + ".so"; }

std::string compile_subject(const Folder& folder, const std::string& name, const std::string& flags,
                            const std::string& compiler) {
  folder.run(compiler + " -std=c++17 -O2 -fPIC -shared -Wl,--build-id " + flags +
             " '" SUBJECT_SOURCE_DIR "/subject.cpp' -o " + name);
  return folder / name;
}

std::map<std::string, Spot> spots_of(const std::string& library) {
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw std::runtime_error(dlerror());
  link_map* loaded = nullptr;
  dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&loaded));
  reinterpret_cast<void (*)(decltype(&record_spot))>(dlsym(handle, "run_subject"))(record_spot);
  for (auto& [label, spot] : probed_spots) spot.address -= loaded->l_addr;
  dlclose(handle);
  return std::exchange(probed_spots, {});
}

std::string build_id_of(const std::string& path) {
  return Folder().run("readelf -n '" + path + "' | awk '/Build ID/ { printf \"%s\", $3 }'");
}

uint64_t address_of(const std::string& path, const std::string& symbol) {
  return std::stoull(Folder().run("nm '" + path + "' | grep ' " + symbol + "$'"), nullptr, 16);
}

std::vector<std::string> Lookup::names(size_t address_index) const {
  std::vector<std::string> result;
  for (const TextFrame& frame : frames.at(address_index)) result.push_back(frame.name);
  return result;
}

Lookup look_up(const std::string& path, const std::vector<uint64_t>& addresses,
               const std::string& build_id, const SymbolOptions& options) {
  Catalog catalog;
  const ModuleId module = catalog.intern_module(ModuleKind::kElf, path, build_id);
  for (const uint64_t address : addresses) catalog.intern_location(module, address);
  Symbolizer(catalog, options).finish();

  Lookup lookup{.source = catalog.modules[module].symbols};
  const auto text = [&](StringId id) { return std::string(catalog.text(id)); };
  for (const uint64_t address : addresses) {
    TextFrames& frames = lookup.frames.emplace_back();
    for (const Frame& frame : catalog.locations[catalog.intern_location(module, address)].frames) {
      frames.push_back(
          {text(frame.name), text(frame.raw_name), text(frame.file), frame.line, frame.unnamed});
    }
  }
  return lookup;
}

std::string outer_name(const Catalog& catalog, LocationId location) {
  const auto& frames = catalog.locations[location].frames;
  return frames.empty() ? "" : std::string(catalog.text(frames.back().name));
}

}  // namespace sonde::symbols
