#pragma once

#include <string>

#include "base/file.h"

namespace sonde {

// Where a trace goes. It is opened before the program starts, and is private to its user.
class OutputFile {
 public:
  // With no `requested` path, makes "PROGRAM.sonde", or "PROGRAM.2.sonde" and so on: it never
  // replaces a file. Throws Error.
  OutputFile(const std::string& requested, const std::string& program);

  const std::string& path() const { return path_; }
  int fd() const { return file_.get(); }

  // Whether an older file is still there. It stays until `truncate`.
  bool holds_old_data() const { return holds_old_data_; }
  void truncate();
  // Removes the file, if we made it.
  void discard();

 private:
  bool create(const std::string& path);

  std::string path_;
  UniqueFd file_;
  bool is_new_ = false;
  bool holds_old_data_ = false;
};

}  // namespace sonde
