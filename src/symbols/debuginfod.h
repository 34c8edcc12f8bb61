#pragma once

#include <memory>
#include <string>

namespace sonde::symbols {

// A client of the servers in DEBUGINFOD_URLS. Nothing else in sonde can reach them: libdwfl, which
// asks them unbidden, is not used, and libdebuginfod is loaded only here.
class Debuginfod {
 public:
  Debuginfod();  // Throws Error if the library or the variable is missing.

  // The path of a copy in the client's cache, or empty.
  std::string fetch_debug_file(const std::string& build_id);

 private:
  using Find = int (*)(void* client, const char* build_id, int id_bytes, char** path);

  std::unique_ptr<void, void (*)(void*)> client_{nullptr, nullptr};
  Find find_ = nullptr;
};

}  // namespace sonde::symbols
