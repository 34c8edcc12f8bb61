/* Runs and unloads each plugin named. A bare name is found through this program's RUNPATH. */

#include <dlfcn.h>

#include "scenario.h"

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    void* plugin = dlopen(argv[i], RTLD_NOW);
    CHECK(plugin != NULL);
    ((void (*)(void))dlsym(plugin, "run_plugin"))();
    dlclose(plugin);
  }
}
