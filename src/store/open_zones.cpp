#include "store/open_zones.h"

#include <algorithm>
#include <limits>

#include "store/payload.h"

namespace sonde::store {

OpenZone OpenZones::end_earlier(size_t position) {
  const auto target = zones_.end() - 1 - static_cast<ptrdiff_t>(position);
  const OpenZone zone = *target;
  if (position < size() / 2) {
    zones_.erase(target);
    return zone;
  }
  std::move_backward(zones_.begin() + static_cast<ptrdiff_t>(first_), target, target + 1);
  if (++first_ > size()) {
    zones_.erase(zones_.begin(), zones_.begin() + static_cast<ptrdiff_t>(first_));
    first_ = 0;
  }
  return zone;
}

void ZoneEffect::compute(std::span<const int64_t> time_ns, std::span<const ZoneEdge> edges,
                         uint32_t site_count) {
  begun_.clear();
  ended_.clear();
  int64_t growth = 0;
  int64_t peak = 0;
  for (size_t row = 0; row < edges.size(); ++row) {
    const ZoneEdge edge = edges[row];
    if (edge.is_begin()) {
      require(index_of(edge.site()) < site_count, "an id is not in the catalog");
      peak = std::max(peak, growth + 1);
      // Most zones have none inside them, and leave no trace here.
      if (row + 1 < edges.size() && edges[row + 1] == ZoneEdge::end()) {
        ++row;
        continue;
      }
      ++growth;
      begun_.begin({time_ns[row], edge.site()});
    } else {
      --growth;
      if (edge.position() < begun_.size()) {
        begun_.end(edge.position());
      } else {
        ended_.push_back(edge.position() - static_cast<uint32_t>(begun_.size()));
      }
    }
  }
  peak_ = peak;
}

size_t ZoneEffect::check(size_t open_count) const {
  require(open_count + static_cast<size_t>(peak_) <= kMaxOpenZones, "too many zones are open");
  for (const uint32_t position : ended_) {
    require(position < open_count--, "a zone ends that is not open");
  }
  return open_count + begun_.size();
}

int64_t ZoneEffect::apply(OpenZones& zones) const {
  int64_t earliest_ns = std::numeric_limits<int64_t>::max();
  for (const uint32_t position : ended_) {
    earliest_ns = std::min(earliest_ns, zones.end(position).begin_ns);
  }
  for (const OpenZone& zone : begun_.earliest_first()) zones.begin(zone);
  return earliest_ns;
}

}  // namespace sonde::store
