/* Shared by the programs that the end-to-end tests record. Each takes the name of a scenario. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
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

/* Good to one tick of the kernel. Reading the exact clock makes the scheduler take a turn, and on a
 * busy machine the thread then runs mostly between ticks, where a timer cannot sample it. */
static inline int64_t thread_cpu_ms(void) {
  struct rusage usage;
  getrusage(RUSAGE_THREAD, &usage);
  return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 +
         (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1000;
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
