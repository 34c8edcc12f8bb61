#pragma once

#include "report/layout.h"
#include "report/subject.h"

namespace sonde {

// A title, and the stack in at most `max_rows` lines (zero for all). Where it does not fit, the C
// and C++ runtimes' frames for raising the signal go first, and then the outermost callers.
Lines crash_lines(const Screen& screen, const Subject& subject, const Crash& crash,
                  size_t max_rows);

// The field `crashes`.
void write_crashes(JsonWriter& json, const Subject& subject);

}  // namespace sonde
