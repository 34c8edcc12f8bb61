#pragma once

#include <array>
#include <optional>
#include <string>

#include "base/file.h"
#include "channel/message.h"

namespace sonde {

struct Delivery {
  int pid;  // From the kernel, in our PID namespace.
  channel::Message message;
  std::string text;
  std::array<UniqueFd, 2> descriptors;
};

// The socket that processes report to.
class Listener {
 public:
  // Picks the socket's name and the token, and puts them in `settings`.
  explicit Listener(channel::Settings& settings);

  int fd() const { return socket_.get(); }
  void close() { socket_.reset(); }

  // The next message that has the token, if one is waiting.
  std::optional<Delivery> receive();

 private:
  UniqueFd socket_;
  channel::Token token_{};
};

}  // namespace sonde
