#pragma once

#include <concepts>
#include <cstdint>

#include "unwind/arch.h"
#include "unwind/module.h"

namespace sonde::unwind {

// The program being unwound. Any address may be asked about, and none may fault.
template <typename Space>
concept AddressSpace = requires(Space& space, uint64_t address, uint64_t& word, CodeBytes& code) {
  { space.read_word(address, word) } -> std::same_as<bool>;  // Leaves `word` alone on failure.
  { space.read_code(address, code) } -> std::same_as<bool>;
  // False only where there surely is no code.
  { space.may_be_code(address) } -> std::same_as<bool>;
  // Null outside every module. The result lasts until the next call of this function.
  { space.find_module(address) } -> std::same_as<const Module*>;
};

// The registers that say where a frame is.
struct Position {
  uint64_t pc;
  uint64_t sp;
  uint64_t fp;
};

struct WalkResult {
  uint32_t depth;
  bool reached_root;  // Of the thread, or of the fiber or goroutine.
  bool guessed;       // Code without unwind tables was passed.
};

}  // namespace sonde::unwind
