#include "store/pipeline.h"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>

namespace sonde::store {

void run_pipeline(size_t count, size_t width, const std::function<void(size_t)>& prepare,
                  const std::function<void(size_t)>& use) {
#ifdef __SANITIZE_THREAD__
  width =
      1;  // The distribution's TBB is not instrumented, so each hand-over would look like a race.
#endif
  if (width == 1) {
    for (size_t i = 0; i < count; ++i) {
      prepare(i);
      use(i);
    }
    return;
  }
  size_t next = 0;
  const auto issue = [&](tbb::flow_control& control) {
    if (next == count) control.stop();
    return next == count ? count : next++;
  };
  const auto pass_on = [&](size_t i) {
    prepare(i);
    return i;
  };
  tbb::task_arena arena(std::min(static_cast<int>(width), tbb::info::default_concurrency()));
  arena.execute([&] {
    tbb::parallel_pipeline(
        width, tbb::make_filter<void, size_t>(tbb::filter_mode::serial_in_order, issue) &
                   tbb::make_filter<size_t, size_t>(tbb::filter_mode::parallel, pass_on) &
                   tbb::make_filter<size_t, void>(tbb::filter_mode::serial_in_order,
                                                  [&](size_t i) { use(i); }));
  });
}

}  // namespace sonde::store
