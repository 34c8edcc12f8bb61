#include "symbols/debuginfod.h"

#include <dlfcn.h>

#include <cstdlib>

#include "base/error.h"
#include "base/file.h"

namespace sonde::symbols {

Debuginfod::Debuginfod() {
  const char* urls = std::getenv("DEBUGINFOD_URLS");
  if (urls == nullptr || urls[0] == '\0') {
    throw Error("no debuginfod server is set",
                "set DEBUGINFOD_URLS to your distribution's server, or to your own");
  }
  // Never closed: the libraries under it leave exit handlers behind.
  void* library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw Error("cannot load libdebuginfod.so.1", "install the package libdebuginfod1");
  }
  const auto begin = reinterpret_cast<void* (*)()>(dlsym(library, "debuginfod_begin"));
  const auto end = reinterpret_cast<void (*)(void*)>(dlsym(library, "debuginfod_end"));
  find_ = reinterpret_cast<Find>(dlsym(library, "debuginfod_find_debuginfo"));
  if (begin != nullptr && end != nullptr && find_ != nullptr) client_ = {begin(), end};
  if (!client_) throw Error("cannot start a debuginfod client");
}

std::string Debuginfod::fetch_debug_file(const std::string& build_id) {
  char* path = nullptr;
  // A size of zero says that the id is in hexadecimal.
  const UniqueFd file(find_(client_.get(), build_id.c_str(), 0, &path));
  const std::unique_ptr<char, void (*)(void*)> owner(path, std::free);
  return file && path != nullptr ? path : "";
}

}  // namespace sonde::symbols
