#include "model/memory_trace.h"

#include <utility>

namespace sonde {

MemoryTrace::MemoryTrace(MemoryTrace&& other) noexcept : batches(std::move(other.batches)) {
  catalog() = std::move(other.catalog());
  info() = std::move(other.info());
}

void MemoryTrace::replay(EventSink& sink, TimeRange /*range*/) {
  for (const TrackBatch& batch : batches) sink.consume(batch);
}

}  // namespace sonde
