// Usage: stopwatch REPORT COMMAND...
//
// Runs a command, and writes its times and peak memory to REPORT as JSON. Whoever waits for the
// stopwatch is not charged for the command, so in `stopwatch a RECORDER stopwatch b PROGRAM`, `a`
// has the recorder's CPU time and memory alone, and `b` the program's.
//
// It is small and in C because a process inherits the peak memory of the one that it forked from.

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { kOwnFailure = 125, kNotFound = 127, kSignalBase = 128 };

static long long now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static long long to_ns(struct timeval time) {
  return time.tv_sec * 1000000000LL + time.tv_usec * 1000LL;
}

static int fail(const char* subject) {
  perror(subject);
  return kOwnFailure;
}

static int time_command(const char* report_path, char** command) {
  const long long start_ns = now_ns();
  const pid_t child = fork();
  if (child == 0) {
    execvp(command[0], command);
    perror(command[0]);
    _exit(kNotFound);
  }
  int status = 0;
  struct rusage usage;
  if (child < 0 || wait4(child, &status, 0, &usage) < 0) return fail(command[0]);
  const long long end_ns = now_ns();

  FILE* report = fopen(report_path, "w");
  if (!report) return fail(report_path);
  fprintf(
      report, "{\"start_ns\": %lld, \"end_ns\": %lld, \"cpu_ns\": %lld, \"peak_bytes\": %lld}\n",
      start_ns, end_ns, to_ns(usage.ru_utime) + to_ns(usage.ru_stime), usage.ru_maxrss * 1024LL);
  if (fclose(report) != 0) return fail(report_path);
  return WIFEXITED(status) ? WEXITSTATUS(status) : kSignalBase + WTERMSIG(status);
}

int main(int argc, char** argv) {
  if (argc < 3) {
    fputs("usage: stopwatch REPORT COMMAND...\n", stderr);
    return kOwnFailure;
  }
  // The kernel adds a child's usage to its parent's when the parent reaps it. With SIGCHLD ignored
  // nobody reaps the process that does the timing, so its exit status has to come through a pipe.
  int ends[2];
  if (pipe(ends) != 0) return fail("pipe");
  signal(SIGCHLD, SIG_IGN);
  const pid_t timer = fork();
  if (timer < 0) return fail("fork");
  unsigned char status = kOwnFailure;
  if (timer == 0) {
    signal(SIGCHLD, SIG_DFL);
    status = (unsigned char)time_command(argv[1], argv + 2);
    _exit(write(ends[1], &status, 1) != 1);
  }
  close(ends[1]);
  wait(NULL);  // Returns, with ECHILD, once the timer is gone.
  return read(ends[0], &status, 1) == 1 ? status : kOwnFailure;
}
