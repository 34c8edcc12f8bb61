#pragma once

#include <dwarf.h>

#include <cstdint>
#include <map>
#include <vector>

#include "unwind/address_space.h"

namespace sonde::unwind {

using Bytes = std::vector<uint8_t>;

// A program of one module, whose one function with an FDE is at [kFunction, kFunction + 0x1000).
struct FakeSpace {
  static constexpr uint64_t kFunction = 0x1000;
  static constexpr uint64_t kNoTable = 0x3000;
  static constexpr uint64_t kEnd = 0x4000;

  // The CIE is the usual one: the CFA is sp + 8, and the return address lies just below it.
  explicit FakeSpace(const Bytes& instructions = {}) {
    add_record({0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, kPc, 1, DW_EH_PE_udata2, DW_CFA_def_cfa, kSp,
                8, DW_CFA_offset + kPc, 1});
    entry = {kFunction, static_cast<int32_t>(frames.size())};
    Bytes fde = {static_cast<uint8_t>(frames.size() + 4), 0, 0, 0, 0x00, 0x10, 0x00, 0x10, 0};
    fde.insert(fde.end(), instructions.begin(), instructions.end());
    add_record(fde);
    module.table = {{frames.data(), frames.size(), 0}, {&entry, 1, 0}};
  }
  FakeSpace(const FakeSpace&) = delete;

  bool read_word(uint64_t address, uint64_t& word) const {
    const auto found = words.find(address);
    if (found != words.end()) word = found->second;
    return found != words.end();
  }
  static bool read_code(uint64_t /*address*/, CodeBytes& /*code*/) { return false; }
  static bool may_be_code(uint64_t address) { return address >= kFunction && address < kEnd; }
  const Module* find_module(uint64_t address) const {
    return may_be_code(address) ? &module : nullptr;
  }

  void add_record(const Bytes& body) {
    for (int shift = 0; shift < 32; shift += 8) frames.push_back(body.size() >> shift);
    frames.insert(frames.end(), body.begin(), body.end());
  }

  Bytes frames;
  IndexEntry entry{};
  Module module{};
  std::map<uint64_t, uint64_t> words;
};

}  // namespace sonde::unwind
