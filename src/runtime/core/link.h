// The runtime's line to the recorder. It keeps no descriptor open: programs close them, count them
// and hand them on. Everything here is safe in a signal handler and after `vfork`.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "channel/message.h"

namespace sonde::runtime {

channel::Message new_message(channel::MessageKind kind) noexcept;

// Returns zero or an error number. Waits while the recorder's queue is full, except to wake it.
int send_message(const channel::Message& message, std::string_view text = {},
                 std::span<const int> descriptors = {}) noexcept;

// Tells, over repeated calls, whether the recorder is still there. All-zero bytes are valid.
class RecorderWatch {
 public:
  // Sets `process.recorder_gone` if it is not.
  bool is_alive(const channel::ThreadPage& page) noexcept;

 private:
  uint64_t heartbeat_;
  int64_t still_since_ns_;
  uint32_t unheeded_calls_;
};

}  // namespace sonde::runtime
