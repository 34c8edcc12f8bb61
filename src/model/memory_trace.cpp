#include "model/memory_trace.h"

namespace sonde {

void MemoryTrace::replay(EventSink& sink, TimeRange /*range*/) {
  for (const TrackBatch& batch : batches) sink.consume(batch);
}

}  // namespace sonde
