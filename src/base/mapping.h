#pragma once

#include <cstddef>
#include <utility>

namespace sonde {

// The start of a file, mapped into memory and shared with its other users.
class Mapping {
 public:
  enum class Access : bool { kRead, kReadWrite };

  Mapping() = default;
  Mapping(int fd, size_t size_bytes, Access access);  // Throws Error.
  Mapping(Mapping&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Mapping();

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }

 private:
  std::byte* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace sonde
