// Samples a process that has not loaded the runtime, such as a static binary or a Go program. The
// kernel copies its registers and the top of its stack, and they are unwound here.
//
// It follows the threads of one process, until that ends or calls `exec`; not its children.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "model/catalog.h"
#include "model/events.h"
#include "model/trace.h"

namespace sonde {

class OutsideSampler {
 public:
  // Asked once for each thread. If the thread is renamed later, so is its track in the catalog.
  using TrackOf = std::function<TrackId(int tid, std::string_view thread_name)>;

  // CPU time from before now is emitted as not sampled, less `already_accounted_ns` of the main
  // thread's. Throws Error if the process cannot be sampled.
  OutsideSampler(int pid, int64_t period_ns, Catalog& catalog, TraceInfo& info, TrackOf track_of,
                 int64_t already_accounted_ns = 0);
  ~OutsideSampler();

  // Finds new threads, and emits a batch for each one that has news. Call it about every 10 ms.
  // False once the process has ended or called `exec`.
  bool poll(EventSink& sink);
  // Stops sampling and emits the rest. Until the process is reaped, more of its time can be told.
  void finish(EventSink& sink);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace sonde
