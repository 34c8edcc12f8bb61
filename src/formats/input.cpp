#include "formats/input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "base/error.h"

namespace sonde {
namespace {

UniqueFd create_spool(std::string_view name) {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "sonde-XXXXXX";
  UniqueFd file(error ? -1 : mkostemp(path.data(), O_CLOEXEC));
  if (!file) {
    const int number = error ? error.value() : errno;
    throw system_error("cannot make a temporary copy of " + std::string(name), number,
                       "set TMPDIR to a folder that you can write to");
  }
  unlink(path.c_str());
  return file;
}

}  // namespace

std::string read_up_to(int fd, size_t size_bytes, std::string_view name) {
  std::string bytes(size_bytes, '\0');
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t size = TEMP_FAILURE_RETRY(read(fd, bytes.data() + done, bytes.size() - done));
    if (size < 0) {
      const int number = errno;
      throw system_error("cannot read " + std::string(name), number);
    }
    if (size == 0) bytes.resize(done);
    done += static_cast<size_t>(size);
  }
  return bytes;
}

UniqueFd as_regular_file(UniqueFd file, std::string_view head, std::string_view name) {
  struct stat status{};
  if (fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) &&
      lseek(file.get(), 0, SEEK_CUR) == static_cast<off_t>(head.size())) {
    return file;
  }
  constexpr size_t kBlockBytes = 256 << 10;
  UniqueFd spool = create_spool(name);
  const std::string spool_name = "a temporary copy of " + std::string(name);
  for (std::string block(head); !block.empty(); block = read_up_to(file.get(), kBlockBytes, name)) {
    write_all(spool.get(), block, spool_name);
  }
  return spool;
}

}  // namespace sonde
