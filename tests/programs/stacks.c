/* Stacks of known shape and cost, and ways to crash. */

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <threads.h>
#include <ucontext.h>
#include <unistd.h>

#include "scenario.h"

KEEP_FRAME void leaf(void) { burn(300); }

KEEP_FRAME void plain(char** arguments) {
  burn(arguments[0] ? atoi(arguments[0]) : 300);
  STAY();
}

KEEP_FRAME void big_frame(char** arguments) {
  char array[65536];
  __asm__ volatile("" ::"r"(array), "r"(arguments) : "memory");
  leaf();
  STAY();
}

KEEP_FRAME void recurse(long depth) {
  if (depth > 0) {
    recurse(depth - 1);
  } else {
    leaf();
  }
  STAY();
}

KEEP_FRAME void deep(char** arguments) { recurse(atol(arguments[0])); }

KEEP_FRAME void handler(int signal) {
  (void)signal;
  leaf();
  STAY();
}

KEEP_FRAME void in_handler(char** arguments) {
  (void)arguments;
  struct sigaction action = {.sa_handler = handler};
  sigfillset(&action.sa_mask);
  sigaction(SIGUSR1, &action, NULL);
  raise(SIGUSR1);
  STAY();
}

KEEP_FRAME void in_vdso(char** arguments) {
  (void)arguments;
  while (thread_cpu_ms() < 300) {
    struct timespec now;
    for (int i = 0; i < 20000; ++i) clock_gettime(CLOCK_MONOTONIC, &now);
  }
}

KEEP_FRAME void read_zeros(void) {
  static char buffer[1 << 20];
  const int zeros = open("/dev/zero", O_RDONLY);
  const int64_t end = thread_cpu_ms() + 400;
  while (thread_cpu_ms() < end) CHECK(read(zeros, buffer, sizeof buffer) > 0);
}

/* 400 ms in the kernel, then 300 ms outside it. */
KEEP_FRAME void in_kernel(char** arguments) {
  (void)arguments;
  read_zeros();
  leaf();
  STAY();
}

KEEP_FRAME void on_fiber(char** arguments) {
  (void)arguments;
  static char stack[16384];
  ucontext_t caller;
  ucontext_t fiber;
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  fiber.uc_link = &caller;
  makecontext(&fiber, leaf, 0);
  swapcontext(&caller, &fiber);
}

KEEP_FRAME void* posix_worker(void* unused) {
  pthread_setname_np(pthread_self(), "posix worker");
  burn(200);
  return unused;
}

KEEP_FRAME int c11_worker(void* unused) {
  (void)unused;
  burn(100);
  return 7;
}

KEEP_FRAME void threads(char** arguments) {
  (void)arguments;
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 32768);
  pthread_t posix;
  thrd_t c11;
  int result = 0;
  CHECK(pthread_create(&posix, &small, posix_worker, NULL) == 0);
  CHECK(thrd_create(&c11, c11_worker, NULL) == thrd_success);
  pthread_join(posix, NULL);
  CHECK(thrd_join(c11, &result) == thrd_success && result == 7);
}

static void* do_nothing(void* unused) { return unused; }

KEEP_FRAME void thread_churn(char** arguments) {
  for (int left = atoi(arguments[0]); left > 0; --left) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, do_nothing, NULL) == 0);
    pthread_join(thread, NULL);
  }
}

KEEP_FRAME void forked_child(void) { burn(200); }

KEEP_FRAME void forks(char** arguments) {
  (void)arguments;
  if (fork() == 0) {
    forked_child();
    _exit(0);
  }
  wait(NULL);
  burn(100);
}

/* Two bursts of 100 ms, far apart. */
KEEP_FRAME void sleeps(char** arguments) {
  (void)arguments;
  burn(100);
  usleep(1200000);
  burn(100);
}

KEEP_FRAME void aborts(char** arguments) {
  (void)arguments;
  abort();
}

KEEP_FRAME void calls_null(char** arguments) {
  void (*volatile function)(char**) = NULL;
  function(arguments);
  STAY();
}

KEEP_FRAME void overflows(char** arguments) {
  (void)arguments;
  recurse(1L << 40);
}

KEEP_FRAME void* writes_to_16(void* unused) {
  volatile int* volatile address = (int*)16;
  *address = 1;
  return unused;
}

KEEP_FRAME void crashes_in_thread(char** arguments) {
  (void)arguments;
  pthread_t thread;
  pthread_create(&thread, NULL, writes_to_16, NULL);
  pthread_join(thread, NULL);
}

KEEP_FRAME void crashes_with_signals_blocked(char** arguments) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  crashes_in_thread(arguments);
}

KEEP_FRAME static void* burn_and_exec(void* unused) {
  burn(300);
  execl("/bin/true", "true", NULL);
  return unused;
}

KEEP_FRAME void execs_from_thread(char** arguments) {
  pthread_t thread;
  pthread_create(&thread, NULL, burn_and_exec, arguments);
  pthread_join(thread, NULL);
}

KEEP_FRAME static void* pool_worker(void* barrier) {
  pthread_barrier_wait(barrier);
  burn(20);
  return NULL;
}

KEEP_FRAME void thread_pool(char** arguments) {
  (void)arguments;
  pthread_t pool[60];
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, NULL, 60);
  for (int i = 0; i < 60; ++i) pthread_create(&pool[i], NULL, pool_worker, &barrier);
  for (int i = 0; i < 60; ++i) pthread_join(pool[i], NULL);
}

static void say_and_return(int signal) {
  (void)signal;
  CHECK(write(STDOUT_FILENO, "handled\n", 8) == 8);
}

KEEP_FRAME void crashes_after_own_handler(char** arguments) {
  (void)arguments;
  const struct sigaction once = {.sa_handler = say_and_return, .sa_flags = (int)SA_RESETHAND};
  sigaction(SIGSEGV, &once, NULL);
  writes_to_16(NULL);
}

SCENARIO_MAIN(SCENARIO(plain), SCENARIO(big_frame), SCENARIO(deep), SCENARIO(in_handler),
              SCENARIO(in_vdso), SCENARIO(in_kernel), SCENARIO(on_fiber), SCENARIO(threads),
              SCENARIO(thread_churn), SCENARIO(forks), SCENARIO(sleeps), SCENARIO(aborts),
              SCENARIO(calls_null), SCENARIO(crashes_with_signals_blocked),
              SCENARIO(execs_from_thread), SCENARIO(thread_pool), SCENARIO(overflows),
              SCENARIO(crashes_in_thread), SCENARIO(crashes_after_own_handler))
