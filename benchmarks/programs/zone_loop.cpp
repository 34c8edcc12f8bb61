// Usage: zone_loop FRAMES
//
// Runs frames of 11 nearly empty zones, and prints how many nanoseconds that took. It is built once
// for each way to mark a zone, and once with none.

#include <chrono>
#include <cstdio>
#include <cstdlib>

#if defined(ZONES_HEADER)
#include <sonde/sonde.h>
#define ZONE(name) SONDE_ZONE(name)

#elif defined(ZONES_NVTX)
#include <nvtx3/nvToolsExt.h>
struct Range {
  explicit Range(const char* name) { nvtxRangePushA(name); }
  ~Range() { nvtxRangePop(); }
};
#define ZONE(name) const Range range(name)

#elif defined(ZONES_TRACY)
#include <thread>
#include <tracy/Tracy.hpp>
#define ZONE(name) ZoneScopedN(name)

#else
#define ZONE(name)
#endif

namespace {

constexpr int kSolvesPerFrame = 8;

volatile unsigned long g_work;

void solve() {
  ZONE("solve");
  g_work = g_work + 1;
}

void physics() {
  ZONE("physics");
  for (int i = 0; i < kSolvesPerFrame; ++i) solve();
}

void render() {
  ZONE("render");
  g_work = g_work + 1;
}

void frame() {
  ZONE("frame");
  physics();
  render();
}

// Until its capture connects, Tracy queues zones in ever more memory, which is slower.
void wait_for_recorder() {
#if defined(ZONES_TRACY)
  for (int waited_ms = 0; !TracyIsConnected; ++waited_ms) {
    if (waited_ms == 10'000) {
      std::fputs("no capture of the client's version connected\n", stderr);
      std::_Exit(1);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
#endif
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: zone_loop FRAMES\n", stderr);
    return 2;
  }
  const long frames = std::atol(argv[1]);
  wait_for_recorder();
  const auto start = std::chrono::steady_clock::now();
  for (long i = 0; i < frames; ++i) frame();
  const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - start;
  std::printf("%lld\n", static_cast<long long>(elapsed.count()));
}
