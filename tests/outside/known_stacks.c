// Burns CPU under known stacks. It stops itself first, so that a sampler can be set up; its
// argument says what it does once continued.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))

static long thread_cpu_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

#define FOR_CPU_MS(ms) for (const long end = thread_cpu_ms() + (ms); thread_cpu_ms() < end;)

FRAME void spin(long ms) {
  FOR_CPU_MS(ms) {
    for (volatile int i = 0; i < 100000; ++i) continue;
  }
}

FRAME void inner(void) { spin(100); }
FRAME void outer(void) { inner(); }

FRAME void large_frame(void) {
  char bytes[100000];
  __asm__ volatile("" : : "r"(bytes) : "memory");
  inner();
}

FRAME void* worker(void* unused) {
  spin(50);
  pthread_setname_np(pthread_self(), "a (worker)");
  inner();
  return unused;
}

FRAME void* brief_worker(void* unused) {
  spin(3);
  return unused;
}

FRAME void read_clock(void) {
  struct timespec time;
  FOR_CPU_MS(100) {
    for (int i = 0; i < 10000; ++i) clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  }
}

FRAME void read_zeros(void) {
  static char bytes[1 << 20];
  const int fd = open("/dev/zero", O_RDONLY);
  FOR_CPU_MS(300) {
    if (read(fd, bytes, sizeof bytes) < 0) _exit(1);
  }
}

FRAME void run_generated(void) {
  // push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret
  static const unsigned char kCode[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
  void* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(page, kCode, sizeof kCode);
  mprotect(page, 4096, PROT_READ | PROT_EXEC);
  ((void (*)(void (*)(void)))page)(inner);
}

static void run_thread(void* (*function)(void*)) {
  pthread_t thread;
  pthread_create(&thread, NULL, function, NULL);
  pthread_join(thread, NULL);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const char* mode = argv[1];
  if (strcmp(mode, "early") == 0) spin(100);
  raise(SIGSTOP);
  if (strcmp(mode, "nested") == 0) outer();
  if (strcmp(mode, "large") == 0) large_frame();
  if (strcmp(mode, "vdso") == 0) read_clock();
  if (strcmp(mode, "kernel") == 0) read_zeros();
  if (strcmp(mode, "generated") == 0) run_generated();
  if (strcmp(mode, "thread") == 0) run_thread(worker);
  if (strcmp(mode, "brief") == 0) {
    for (int i = 0; i < 50; ++i) run_thread(brief_worker);
  }
  if (strcmp(mode, "orphan") == 0) {
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    pthread_exit(NULL);
  }
  if (strcmp(mode, "exec") == 0) {
    outer();
    execl(argv[0], argv[0], "idle", NULL);
  }
  return 0;
}
