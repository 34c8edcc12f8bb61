// How the reader tells users what is wrong with a file. Saying a thing twice changes nothing,
// except that counts add up.
#pragma once

#include <cstdint>
#include <string_view>

#include "model/trace.h"

namespace sonde::store {

inline void note_cut_short(TraceInfo& info, uint64_t lost_events) {
  info.complete = false;
  info.add_warning("cut_short",
                   "the trace is cut short: its recording was killed or is still running, or the "
                   "file was copied in part");
  info.add_loss("events", lost_events, "the file is cut short");
}

inline void note_damage(TraceInfo& info, uint64_t lost_count = 0,
                        std::string_view what = "events") {
  info.complete = false;
  info.add_warning("damaged", "the file is damaged; only its intact parts are counted");
  info.add_loss(what, lost_count, "the file is damaged");
}

inline void note_unknown_data(TraceInfo& info) {
  info.add_warning("unknown_data",
                   "the trace holds data that this version of sonde does not know and leaves out; "
                   "a newer version reads it");
}

}  // namespace sonde::store
