#pragma once

#if defined(__x86_64__)
#include "unwind/x86_64.h"  // IWYU pragma: export
#else
#error "sonde cannot unwind stacks on this architecture"
#endif
