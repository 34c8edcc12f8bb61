#include "frames.h"

#include <alloca.h>
#include <stdlib.h>
#include <time.h>

#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

void frame_recursive(int depth, Next next) {
  if (depth == 1) {
    next();
  } else {
    frame_recursive(depth - 1, next);
  }
}

void frame_large(Next next) {
  char bytes[64 << 10];
  KEEP(bytes);
  next();
}

void frame_realigned(int size_bytes, Next next) {
  _Alignas(64) char aligned[64];
  char* varying = alloca(size_bytes);
  KEEP(aligned);
  KEEP(varying);
  // Arguments on the stack make GCC keep the CFA in a register of its own.
  ((void (*)(long, long, long, long, long, long, long))next)(1, 2, 3, 4, 5, 6, 7);
  KEEP(varying);
}

void frame_calling_libraries(void) {
  struct timespec time;
  KEEP(strtod("1.5", NULL) > 1 ? &time : NULL);
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
}

__attribute__((constructor)) static void on_load(void) {
  if (frames_on_load) frames_on_load();
}
