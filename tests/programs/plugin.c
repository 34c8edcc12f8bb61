/* Built twice, to the same size, with WORKER as a different name each time. */

#include <pthread.h>

#include "scenario.h"

KEEP_FRAME void WORKER(void) { burn(150); }

void run_plugin(void) {
  WORKER();
  STAY();
}

KEEP_FRAME static void* constructor_thread(void* unused) {
  free(strdup("from the thread"));
  burn(50);
  return unused;
}

/* Runs while the loader holds its lock. */
__attribute__((constructor)) static void start(void) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, constructor_thread, NULL) == 0);
  free(strdup("from the constructor"));
  pthread_join(thread, NULL);
}
