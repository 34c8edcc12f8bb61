// The domains, categories and strings that a program has named. They live for ever, their handles
// are their addresses, and events copy their text, so a forked child can go on using them.
// Nothing here takes a lock, which `fork` could copy while it is held.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

#include "channel/records.h"

namespace sonde::nvtx {

// An entry in a list that only grows, at the front.
struct Name {
  const Name* next;
  std::string_view text;
  uint32_t number;
};

struct Domain {
  const Domain* next;
  std::string_view name;
  uint8_t scope;
  mutable std::atomic<const Name*> categories;
};

// Each library with NVTX in it asks for its domains and strings separately, and some ask at every
// use, so equal texts give one handle. Null if memory has run out.
const Domain* find_domain(std::string_view name) noexcept;
const Name* register_string(std::string_view text) noexcept;

const Domain& default_domain() noexcept;

void name_category(const Domain& domain, uint32_t category, std::string_view name) noexcept;
std::string_view category_name(const Domain& domain, uint32_t category) noexcept;

// Wide text as UTF-8, whatever the program's locale.
using TextBuffer = std::array<char, channel::kMaxNameBytes>;
std::string_view to_utf8(const wchar_t* text, TextBuffer& buffer) noexcept;

}  // namespace sonde::nvtx
