#pragma once

#include <vector>

#include "model/trace.h"

namespace sonde {

// A trace whose events are all in memory. As a sink, it keeps a copy of what it is given.
class MemoryTrace final : public Trace, public EventSink {
 public:
  MemoryTrace() = default;
  MemoryTrace(MemoryTrace&& other) noexcept;

  void consume(const TrackBatch& batch) override { batches.push_back(batch); }
  void replay(EventSink& sink, TimeRange range) override;

  std::vector<TrackBatch> batches;
};

}  // namespace sonde
