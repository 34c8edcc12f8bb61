/* Programs that a careless profiler's signals would break. Each passes without sonde too. */

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

static volatile sig_atomic_t calls;

static void count_call(int signal) {
  (void)signal;
  calls = calls + 1;
}

KEEP_FRAME void work(void) { burn(200); }

static void change_mask(int how, int signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  sigprocmask(how, &set, NULL);
}

static void block_everything(void) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, NULL);
}

static int is_blocked(int signal) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, NULL, &mask);
  return sigismember(&mask, signal);
}

static void no_retry(char** arguments) {
  (void)arguments;
  const struct timespec brief = {.tv_nsec = 1000};
  for (int round = 0; round < 3000; ++round) {
    for (int i = 0; i < 100000; ++i) STAY();
    CHECK(ppoll(NULL, 0, &brief, NULL) == 0);
    CHECK(nanosleep(&brief, NULL) == 0);
  }
}

static void* check_all_blocked(void* unused) {
  sigset_t all;
  sigset_t none;
  sigset_t pending;
  sigfillset(&all);
  sigemptyset(&none);
  const struct timespec brief = {.tv_nsec = 1000};
  work();
  CHECK(is_blocked(SIGURG));
  CHECK(sigpending(&pending) == 0 && !sigismember(&pending, SIGURG));
  CHECK(ppoll(NULL, 0, &brief, &none) == 0);
  work();
  CHECK(sigtimedwait(&all, NULL, &brief) == -1 && errno == EAGAIN);
  return unused;
}

static void blocks_all(char** arguments) {
  (void)arguments;
  block_everything();
  pthread_t thread;
  pthread_create(&thread, NULL, check_all_blocked, NULL);
  pthread_join(thread, NULL);
  check_all_blocked(NULL);
}

static void resets_handlers(char** arguments) {
  (void)arguments;
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
  work();
}

static void blocks_by_system_call(char** arguments) {
  (void)arguments;
  const uint64_t all = ~0ULL;
  syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof all);
  work();
}

static void has_inherited_state(char** arguments) {
  (void)arguments;
  struct sigaction action;
  sigaction(SIGURG, NULL, &action);
  CHECK(is_blocked(SIGURG) && action.sa_handler == SIG_IGN);
  work();
}

static void blocks_across_exec(char** arguments) {
  (void)arguments;
  block_everything();
  signal(SIGURG, SIG_IGN);
  char* const next[] = {"signals", "has_inherited_state", NULL};
  pid_t child = 0;
  int status = 0;
  CHECK(posix_spawn(&child, "/proc/self/exe", NULL, NULL, next, environ) == 0);
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  execl("/proc/self/exe", next[0], next[1], NULL);
  CHECK(0);
}

static void sees_own_settings(char** arguments) {
  (void)arguments;
  struct sigaction seen;
  stack_t stack;
  CHECK(sigaction(SIGURG, NULL, &seen) == 0 && seen.sa_handler == SIG_DFL);
  CHECK(sigaction(SIGSEGV, NULL, &seen) == 0 && seen.sa_handler == SIG_DFL);
  CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_DISABLE);

  struct sigaction action = {.sa_handler = count_call};
  sigfillset(&action.sa_mask);
  sigaction(SIGUSR1, &action, NULL);
  CHECK(sigaction(SIGUSR1, NULL, &seen) == 0 && sigismember(&seen.sa_mask, SIGURG));
  CHECK(signal(SIGURG, count_call) == SIG_DFL && signal(SIGURG, SIG_DFL) == count_call);
  change_mask(SIG_BLOCK, SIGURG);
  CHECK(is_blocked(SIGURG));
  change_mask(SIG_UNBLOCK, SIGURG);
  CHECK(!is_blocked(SIGURG));
}

static void uses_sigurg(char** arguments) {
  (void)arguments;
  signal(SIGURG, count_call);
  work();
  CHECK(calls == 0);
  raise(SIGURG);
  CHECK(calls == 1);

  change_mask(SIG_BLOCK, SIGURG);
  kill(getpid(), SIGURG);
  CHECK(calls == 1);
  change_mask(SIG_UNBLOCK, SIGURG);
  CHECK(calls == 2);

  change_mask(SIG_BLOCK, SIGURG);
  raise(SIGURG);
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGURG);
  int taken = 0;
  CHECK(sigwait(&set, &taken) == 0 && taken == SIGURG && calls == 2);
  work();
}

static void* work_later(void* barrier) {
  pthread_barrier_wait(barrier);
  work();
  return NULL;
}

/* As PostgreSQL does for its latches. With "raw", no hook sees the descriptor being made. */
static void reads_sigurg_from_descriptor(char** arguments) {
  signal(SIGWINCH, count_call);
  change_mask(SIG_BLOCK, SIGURG);
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, NULL, 2);
  pthread_t earlier_thread;
  pthread_create(&earlier_thread, NULL, work_later, &barrier);
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGURG);
  const int file = arguments[0] ? (int)syscall(SYS_signalfd4, -1, &set, 8, SFD_NONBLOCK)
                                : signalfd(-1, &set, SFD_NONBLOCK);
  struct signalfd_siginfo info;
  for (int round = 0; round < 2; ++round) {
    kill(getpid(), SIGURG);
    struct pollfd ready = {.fd = file, .events = POLLIN};
    while (read(file, &info, sizeof info) != sizeof info) CHECK(poll(&ready, 1, 10000) != 0);
    work();
    CHECK(read(file, &info, sizeof info) == -1 && errno == EAGAIN);
  }
  pthread_barrier_wait(&barrier);
  pthread_join(earlier_thread, NULL);
  CHECK(calls == 0 && raise(SIGWINCH) == 0 && calls == 1);
  CHECK(is_blocked(SIGURG) && !is_blocked(SIGWINCH));
}

/* As CPython's subprocess module does. */
static void vfork_child_resets(char** arguments) {
  (void)arguments;
  signal(SIGURG, count_call);
  if (vfork() == 0) {
    signal(SIGURG, SIG_DFL);
    execl("/bin/true", "true", NULL);
    _exit(1);
  }
  wait(NULL);
  raise(SIGURG);
  CHECK(calls == 1);
  work();
}

static void closes_descriptors(char** arguments) {
  (void)arguments;
  CHECK(dup(STDOUT_FILENO) == 3);
  closefrom(3);
  work();
}

static void* do_nothing(void* unused) { return unused; }

static void replaces_descriptors(char** arguments) {
  (void)arguments;
  for (int round = 0; round < 100; ++round) {
    pthread_t thread;
    pthread_create(&thread, NULL, do_nothing, NULL);
    usleep(round);
    CHECK(dup2(STDOUT_FILENO, 4) == 4);
    pthread_join(thread, NULL);
    CHECK(close(4) == 0);
  }
  work();
}

static void has_tiny_alternate_stack(char** arguments) {
  (void)arguments;
  static char memory[8192];
  const stack_t tiny = {.ss_sp = memory + 6144, .ss_size = 2048};
  stack_t seen;
  if (sigaltstack(&tiny, NULL) == 0) { /* A kernel with large register files may refuse it. */
    CHECK(sigaltstack(NULL, &seen) == 0 && seen.ss_sp == tiny.ss_sp && seen.ss_flags == 0);
  }
  work();
  for (size_t i = 0; i < sizeof memory; ++i) CHECK(memory[i] == 0);
}

static void holds_a_fatal_signal(char** arguments) {
  (void)arguments;
  sigset_t pending;
  change_mask(SIG_BLOCK, SIGSEGV);
  raise(SIGSEGV);
  CHECK(sigpending(&pending) == 0 && sigismember(&pending, SIGSEGV) && is_blocked(SIGSEGV));
  work();
}

/* Says "ready", and half a second after its first signal, how many it got. */
static void counts(char** arguments) {
  signal(atoi(arguments[0]), count_call);
  puts("ready");
  fflush(stdout);
  while (calls == 0) burn(1);
  for (int i = 0; i < 50; ++i) usleep(10000);
  printf("%d\n", calls);
}

SCENARIO_MAIN(SCENARIO(no_retry), SCENARIO(blocks_all), SCENARIO(resets_handlers),
              SCENARIO(blocks_by_system_call), SCENARIO(has_inherited_state),
              SCENARIO(blocks_across_exec), SCENARIO(sees_own_settings), SCENARIO(uses_sigurg),
              SCENARIO(vfork_child_resets), SCENARIO(closes_descriptors),
              SCENARIO(replaces_descriptors), SCENARIO(has_tiny_alternate_stack),
              SCENARIO(holds_a_fatal_signal), SCENARIO(reads_sigurg_from_descriptor),
              SCENARIO(counts))
