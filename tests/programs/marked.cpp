// Programs that use sonde.h, with known counts.

#include <signal.h>
#include <sonde/sonde.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "scenario.h"

extern "C" void zones_from_c(int count);

namespace {

void emit(long count) {
  for (long i = 0; i < count; ++i) {
    SONDE_ZONE("tick");
  }
}

void say(const std::string& line) {
  puts(line.c_str());
  fflush(stdout);
}

KEEP_FRAME void inside() { burn(200); }
KEEP_FRAME void outside() { burn(100); }

void walk(int depth) {
  SONDE_FUNCTION();
  if (depth > 1) walk(depth - 1);
}

void features(char** /*arguments*/) {
  for (int frame = 0; frame < 3; ++frame) {
    SONDE_ZONE_IN("sim", "step", 0x76b900);
    SONDE_COUNTER("bodies", 10 * frame);
    SONDE_FRAME_MARK();
  }
  walk(4);
  zones_from_c(5);
  outside();
  SONDE_ZONE("busy");
  inside();
}

// Prints how long it really took, by the system's clock, just inside and just outside the zone.
void timed(char** /*arguments*/) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point before = Clock::now();
  Clock::duration inner{};
  {
    SONDE_ZONE("nap");
    const Clock::time_point start = Clock::now();
    usleep(1'300'000);
    inner = Clock::now() - start;
  }
  const Clock::duration outer = Clock::now() - before;
  say(std::to_string(inner.count()) + " " + std::to_string(outer.count()));
}

void many(char** arguments) { emit(atol(arguments[0])); }

void distinct(char** arguments) {
  for (long i = atol(arguments[0]); i > 0; --i) {
    const std::string name = "request " + std::to_string(i);
    SONDE_ZONE_TEXT(name.data(), name.size());
  }
}

void named(char** arguments) { SONDE_ZONE_TEXT(arguments[0], strlen(arguments[0])); }

// A hundred zones a second, for ever, with the count so far after each.
void steady(char** /*arguments*/) {
  for (long count = 1;; ++count) {
    emit(1);
    say(std::to_string(count));
    usleep(10'000);
  }
}

// Waits for a line, and then emits far more than its ring holds.
void floods_on_cue(char** /*arguments*/) {
  emit(1);
  say("ready");
  getchar();
  emit(1'000'000);
  say("flooded");
  getchar();
  SONDE_ZONE("last");
}

void kills_child(char** /*arguments*/) {
  const pid_t child = fork();
  if (child == 0) {
    emit(1000);
    raise(SIGSTOP);
  }
  waitpid(child, nullptr, WUNTRACED);
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
}

void exits_in_zone(char** /*arguments*/) {
  SONDE_ZONE("open");
  usleep(200'000);
  _exit(0);
}

// Each of 20 children emits 100 zones, while the parent's threads emit and allocate.
void forks_threaded(char** /*arguments*/) {
  std::atomic<bool> done = false;
  std::vector<std::jthread> threads(2);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&done] {
      while (!done) {
        SONDE_ZONE("background");
        free(strdup("block"));
        usleep(20);
      }
    });
  }
  for (int i = 0; i < 20; ++i) {
    SONDE_ZONE("fork");
    if (fork() == 0) {
      emit(100);
      _exit(0);
    }
    wait(nullptr);
  }
  done = true;
}

// No fork handler runs in this child.
void forks_raw(char** /*arguments*/) {
  emit(10);
  if (syscall(SYS_fork) == 0) {
    emit(7);
    _exit(0);
  }
  wait(nullptr);
  emit(10);
}

struct EmitsAtThreadExit {
  ~EmitsAtThreadExit() { emit(1); }
};

void emits_at_exit(char** /*arguments*/) {
  std::thread([] { thread_local const EmitsAtThreadExit kLast; }).join();
  atexit([] { emit(1); });
}

// Writes random words all over the memory that it shares with the recorder.
void scribbles(char** arguments) {
  std::mt19937_64 random(atoi(arguments[0]));
  std::ifstream maps("/proc/self/maps");
  std::string line;
  while (std::getline(maps, line) && line.find("memfd:sonde") == std::string::npos) {
  }
  char* rest = nullptr;
  const uint64_t start = strtoull(line.c_str(), &rest, 16);
  CHECK(start != 0);
  auto* words = reinterpret_cast<volatile uint64_t*>(start);
  constexpr size_t kEventRing = (4096 + (256 << 10)) / 8;
  for (int round = 0; round < 30; ++round) {
    emit(100);
    burn(3);
    for (const size_t area : {size_t{0}, size_t{512}, kEventRing + round * 300}) {
      for (int i = 0; i < 20; ++i) words[area + random() % 300] = random() >> random() % 64;
    }
  }
}

}  // namespace

SCENARIO_MAIN(SCENARIO(features), SCENARIO(timed), SCENARIO(many), SCENARIO(distinct),
              SCENARIO(named), SCENARIO(steady), SCENARIO(floods_on_cue), SCENARIO(kills_child),
              SCENARIO(exits_in_zone), SCENARIO(forks_threaded), SCENARIO(forks_raw),
              SCENARIO(emits_at_exit), SCENARIO(scribbles))
