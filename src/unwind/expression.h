#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "unwind/arch.h"
#include "unwind/word_reader.h"

namespace sonde::unwind {

// The value of a DWARF expression in a call frame rule; that of a register starts with the CFA as
// `pushed`. Empty if it is damaged, reads what cannot be read, needs more than 32 values or takes
// more than 256 steps.
std::optional<uint64_t> evaluate_expression(std::span<const uint8_t> expression,
                                            const Registers& registers, WordReader read,
                                            std::optional<uint64_t> pushed = std::nullopt);

}  // namespace sonde::unwind
