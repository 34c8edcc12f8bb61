#pragma once

#include "analysis/selection.h"

namespace sonde {

// Replays the selected events, which obey the rules of model/events.h like any others.
//
// A time range clips the zones that overlap it. `within` keeps the named zone, and what begins on
// its thread while it is open, clipped to its end; zones that enclose it are left out. A zone on an
// async lane does the same for its whole process, at the cost of a first pass.
void replay_selection(Trace& trace, const Selection& selection, EventSink& sink);

}  // namespace sonde
