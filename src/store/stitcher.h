// Joins decoded chunks into the stream that a Trace promises, whichever of them are left out.
#pragma once

#include <cstdint>
#include <map>
#include <span>

#include "model/events.h"
#include "store/batch_rules.h"
#include "store/event_decoder.h"
#include "store/open_zones.h"

namespace sonde::store {

class Stitcher {
 public:
  // All times lie from `start_ns` to `end_ns`, both included.
  Stitcher(EventSink& sink, int64_t start_ns, int64_t end_ns)
      : sink_(sink), start_ns_(start_ns), end_ns_(end_ns) {}

  // Makes up the edges that lead from the zones now open to the listed ones. A zone that ended in a
  // chunk that was left out ends, unfinished, at its track's latest known edge.
  void catch_up(const ListedZones& listed);

  // Delivers the whole chunk; or nothing, and returns false, if it cannot follow what came before.
  bool deliver(const EventDecoder& chunk);

  // Ends the zones that are still open, as unfinished: at the trace's end if they are known to last
  // until then, and otherwise at the latest time delivered.
  void finish(bool last_until_end);

 private:
  void catch_up(TrackId track, OpenZones& open, std::span<const OpenZone> listed, int64_t at_ns);
  bool can_follow(const EventDecoder& chunk) const;

  EventSink& sink_;
  int64_t start_ns_;
  int64_t end_ns_;
  int64_t latest_ns_ = start_ns_;
  TrackClocks clocks_;
  std::map<TrackId, OpenZones> open_zones_;
  int64_t total_weight_ = 0;
};

}  // namespace sonde::store
