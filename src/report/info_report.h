#pragma once

#include "report/subject.h"

namespace sonde {

void write_info_text(Output& out, const Subject& subject);
void write_info_json(Output& out, const Subject& subject);

}  // namespace sonde
