#pragma once

#include <cstddef>
#include <functional>

namespace sonde::store {

// Calls `prepare(i)` for each i below `count`, in parallel, and after each `use(i)`, in order and
// one at a time. At most `width` are under way, so `i % width` can name a buffer. A width of one
// starts no thread.
void run_pipeline(size_t count, size_t width, const std::function<void(size_t)>& prepare,
                  const std::function<void(size_t)>& use);

}  // namespace sonde::store
