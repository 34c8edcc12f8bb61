#include "runtime/core/link.h"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include "channel/clock.h"
#include "runtime/core/hook.h"
#include "runtime/core/process.h"

namespace sonde::runtime {

channel::Message new_message(channel::MessageKind kind) noexcept {
  return {.token = process.settings.token,
          .stamp = channel::read_ticks(process.settings.use_counter) << 8,
          .kind = kind,
          .pid = getpid(),
          .parent_pid = getppid(),
          .image = process.image};
}

// Raw calls, since the library's are cancellation points, and other preloads redirect them.
int send_message(const channel::Message& message, std::string_view text,
                 std::span<const int> descriptors) noexcept {
  const long socket = syscall(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (socket < 0) return errno;

  channel::SocketAddress recorder = channel::socket_address(process.settings.socket_id);
  std::array<iovec, 2> parts{{{const_cast<channel::Message*>(&message), sizeof message},
                              {const_cast<char*>(text.data()), text.size()}}};
  msghdr header{.msg_name = &recorder.address,
                .msg_namelen = recorder.size,
                .msg_iov = parts.data(),
                .msg_iovlen = parts.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(2 * sizeof(int))> control{};
  if (!descriptors.empty()) {
    header.msg_control = control.data();
    header.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_len = CMSG_LEN(descriptors.size_bytes());
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), descriptors.data(), descriptors.size_bytes());
  }
  const int flags = MSG_NOSIGNAL | (message.kind == channel::MessageKind::kWake ? MSG_DONTWAIT : 0);
  const int error =
      TEMP_FAILURE_RETRY(syscall(SYS_sendmsg, socket, &header, flags)) < 0 ? errno : 0;
  syscall(SYS_close, socket);
  return error;
}

// The heartbeat comes first, because a process that has left our network namespace cannot reach
// the socket although its rings are still read. A recorder that is stopped keeps its socket.
bool RecorderWatch::is_alive(const channel::ThreadPage& page) noexcept {
  constexpr int64_t kAskAfterNs = 200'000'000;
  constexpr int64_t kGiveUpAfterNs = 10'000'000'000;  // Where the question cannot be sent.
  constexpr uint32_t kMaxUnheededCalls = 50;  // Before it is clear that no one reads this page.

  if (page.closed.load(std::memory_order_relaxed) != 0) process.recorder_gone = true;
  const uint64_t heartbeat = page.heartbeat.load(std::memory_order_relaxed);
  if (std::exchange(heartbeat_, heartbeat) != heartbeat) {
    still_since_ns_ = 0;
    return !process.recorder_gone;
  }
  const int64_t now_ns = read_kernel_clock(CLOCK_MONOTONIC);
  if (still_since_ns_ == 0) still_since_ns_ = now_ns;
  if (now_ns - still_since_ns_ > kAskAfterNs) {
    const int error = send_message(new_message(channel::MessageKind::kWake));
    if (error == 0 || error == EAGAIN) still_since_ns_ = now_ns;
    if (error == ECONNREFUSED || now_ns - still_since_ns_ > kGiveUpAfterNs ||
        (error == 0 && heartbeat == 0 && ++unheeded_calls_ > kMaxUnheededCalls)) {
      process.recorder_gone = true;
    }
  }
  return !process.recorder_gone;
}

}  // namespace sonde::runtime
