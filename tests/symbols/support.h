#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "symbols/resolver.h"
#include "symbols/symbolizer.h"

namespace sonde::symbols {

// A new folder, removed with all that it holds.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  ~Folder();

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }
  void write(const std::string& name, const std::string& bytes) const;
  // Runs a shell command in the folder, and gives its output. Throws if it fails.
  std::string run(const std::string& command) const;

 private:
  std::string path_;
};

bool has_tool(const std::string& name);

// The path of one of the builds that CMakeLists.txt lists.
std::string subject(const std::string& build);
// Compiles subject.cpp into `folder`, and gives the path.
std::string compile_subject(const Folder& folder, const std::string& name, const std::string& flags,
                            const std::string& compiler = SUBJECT_COMPILER);

struct Spot {
  uint64_t address = 0;
  std::vector<uint32_t> lines;  // Innermost first.
};

// Runs the library, and gives what its probes reported, by label.
std::map<std::string, Spot> spots_of(const std::string& library);

// According to readelf and nm.
std::string build_id_of(const std::string& path);
uint64_t address_of(const std::string& path, const std::string& symbol);

struct Lookup {
  SymbolSource source = SymbolSource::kNotTried;
  std::vector<TextFrames> frames;  // For each address.

  std::vector<std::string> names(size_t address_index = 0) const;
};

// Through a Symbolizer and a catalog.
Lookup look_up(const std::string& path, const std::vector<uint64_t>& addresses,
               const std::string& build_id = {}, const SymbolOptions& options = {});

std::string outer_name(const Catalog& catalog, LocationId location);

}  // namespace sonde::symbols
