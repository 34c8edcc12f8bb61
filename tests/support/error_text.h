#pragma once

#include <string>

#include "base/error.h"

namespace sonde {

// "<cause>; <hint>" of the Error that `action` throws.
template <typename Action>
std::string error_text(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return std::string(error.what()) + "; " + error.hint();
  }
  return "no error";
}

}  // namespace sonde
