#include "cli/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

namespace sonde {
namespace {

std::string_view environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Screen screen_of(int fd) {
  constexpr size_t kMinColumns = 40;
  Screen screen;
  winsize size{};
  if (ioctl(fd, TIOCGWINSZ, &size) != 0) return screen;
  screen.columns = size.ws_col == 0 ? 80 : std::max<size_t>(size.ws_col, kMinColumns);
  screen.color = environment_value("NO_COLOR").empty() && environment_value("TERM") != "dumb";
  return screen;
}

}  // namespace

Output open_output(int fd, std::string name) {
  const auto deliver = [fd, name = std::move(name)](std::string_view bytes) {
    try {
      write_all(fd, bytes, name);
    } catch (const Error&) {
      // Only where SIGPIPE is ignored; otherwise it has ended the process already.
      if (errno == EPIPE) throw ClosedPipe{};
      throw;
    }
  };
  return Output(deliver, screen_of(fd));
}

Output standard_output() { return open_output(STDOUT_FILENO, "standard output"); }

Output standard_error() {
  return Output([](std::string_view bytes) { std::fwrite(bytes.data(), 1, bytes.size(), stderr); },
                screen_of(STDERR_FILENO));
}

void print_error(std::string_view cause, std::string_view hint) {
  Output out = standard_error();
  out.line("sonde: " + printable(cause));
  if (!hint.empty()) out.line("hint: " + printable(hint));
  out.flush();
}

}  // namespace sonde
