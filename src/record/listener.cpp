#include "record/listener.h"

#include <sys/random.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace sonde {
namespace {

void read_control(msghdr& header, Delivery& delivery) {
  for (cmsghdr* part = CMSG_FIRSTHDR(&header); part != nullptr; part = CMSG_NXTHDR(&header, part)) {
    if (part->cmsg_type == SCM_CREDENTIALS) {
      ucred sender{};
      std::memcpy(&sender, CMSG_DATA(part), sizeof sender);
      delivery.pid = sender.pid;
    } else if (part->cmsg_type == SCM_RIGHTS) {
      for (size_t i = 0; CMSG_LEN((i + 1) * sizeof(int)) <= part->cmsg_len; ++i) {
        int number = -1;
        std::memcpy(&number, CMSG_DATA(part) + i * sizeof number, sizeof number);
        UniqueFd descriptor(number);
        if (i < delivery.descriptors.size()) delivery.descriptors[i] = std::move(descriptor);
      }
    }
  }
}

}  // namespace

Listener::Listener(channel::Settings& settings)
    : socket_(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  if (getrandom(&settings.socket_id, sizeof settings.socket_id, 0) < 0 ||
      getrandom(token_.data(), sizeof token_, 0) < 0) {
    throw system_error("cannot get random numbers");
  }
  settings.token = token_;
  const channel::SocketAddress name = channel::socket_address(settings.socket_id);
  const int on = 1;
  if (!socket_ || setsockopt(fd(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on) != 0 ||
      bind(fd(), reinterpret_cast<const sockaddr*>(&name.address), name.size) != 0) {
    throw system_error("cannot open a Unix socket for the program to report to");
  }
}

std::optional<Delivery> Listener::receive() {
  for (;;) {
    Delivery delivery{};
    std::array<char, channel::kMaxMessageText> text;
    std::array<iovec, 2> parts{
        {{&delivery.message, sizeof delivery.message}, {text.data(), text.size()}}};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred)) + CMSG_SPACE(2 * sizeof(int))>
        control;
    msghdr header{.msg_iov = parts.data(),
                  .msg_iovlen = parts.size(),
                  .msg_control = control.data(),
                  .msg_controllen = control.size()};
    const ssize_t size = recvmsg(fd(), &header, MSG_CMSG_CLOEXEC);
    if (size < 0) return std::nullopt;
    read_control(header, delivery);
    if (static_cast<size_t>(size) >= sizeof delivery.message && delivery.message.token == token_ &&
        delivery.pid > 0) {
      delivery.text.assign(text.data(), size - sizeof delivery.message);
      return delivery;
    }
  }
}

}  // namespace sonde
