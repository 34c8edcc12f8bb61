/* Shared by the programs that the end-to-end tests record. Each takes the name of a scenario. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* noipa also stops GCC from cloning a function or merging identical ones. */
#if defined(__clang__)
#define KEEP_FRAME __attribute__((noinline))
#else
#define KEEP_FRAME __attribute__((noipa))
#endif

/* After a call, rules out a tail call. */
#define STAY() __asm__ volatile("" ::: "memory")

#define CHECK(condition)                                                      \
  do {                                                                        \
    if (!(condition)) {                                                       \
      fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
      _Exit(99);                                                              \
    }                                                                         \
  } while (0)

static inline int64_t thread_cpu_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Uses this much CPU time in its caller, however busy the machine is. */
__attribute__((always_inline)) static inline void burn(int64_t milliseconds) {
  const int64_t end = thread_cpu_ms() + milliseconds;
  while (thread_cpu_ms() < end) {
    for (int i = 0; i < 500000; ++i) STAY();
  }
}

struct Scenario {
  const char* name;
  void (*run)(char** arguments);
};

#define SCENARIO(name) {#name, name}

#define SCENARIO_MAIN(...)                                                          \
  int main(int argc, char** argv) {                                                 \
    const struct Scenario scenarios[] = {__VA_ARGS__};                              \
    for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; ++i) { \
      if (strcmp(argv[1], scenarios[i].name) == 0) {                                \
        scenarios[i].run(argv + 2);                                                 \
        return 0;                                                                   \
      }                                                                             \
    }                                                                               \
    return 2;                                                                       \
  }
