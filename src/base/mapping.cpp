#include "base/mapping.h"

#include <sys/mman.h>

#include "base/error.h"

namespace sonde {

Mapping::Mapping(int fd, size_t size_bytes, Access access) : size_(size_bytes) {
  const int protection = access == Access::kRead ? PROT_READ : PROT_READ | PROT_WRITE;
  void* address = mmap(nullptr, size_bytes, protection, MAP_SHARED, fd, 0);
  if (address == MAP_FAILED) throw system_error("cannot map a file into memory");
  data_ = static_cast<std::byte*>(address);
}

Mapping::~Mapping() {
  if (data_ != nullptr) munmap(data_, size_);
}

}  // namespace sonde
