// Compares the rules of real libraries with those that libdw decodes from the same files.
#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gtest/gtest.h>
#include <link.h>
#include <unistd.h>

#include <memory>

#include "unwind/frame_rules.h"

namespace sonde::unwind {
namespace {

// An expression is compared by its first operation.
RegisterRule comparable_rule(const FrameRules& rules, size_t number) {
  using enum RegisterRule::Kind;
  RegisterRule rule = rules.row.registers[number];
  if (rule.kind == kAtExpression || rule.kind == kIsExpression) {
    rule.operand = rules.expression(rule.operand)[0];
  }
  // libdw fills in the ABI's defaults where a table says nothing.
  if (number != kPc && rule.kind == kUndefined) return {};
  if (number == kSp && rule == RegisterRule{kIsOffset, 0}) return {};
  return rule;
}

RegisterRule libdw_rule(Dwarf_Frame* frame, size_t number) {
  using enum RegisterRule::Kind;
  std::array<Dwarf_Op, 3> storage;
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  EXPECT_EQ(dwarf_frame_register(frame, static_cast<int>(number), storage.data(), &ops, &count), 0);
  if (count == 0) return {ops != nullptr && number == kPc ? kUndefined : kUnchanged, 0};
  if (ops[0].atom == DW_OP_regx) return {kInRegister, static_cast<int32_t>(ops[0].number)};
  const bool is_value = ops[count - 1].atom == DW_OP_stack_value;
  if (ops != storage.data()) {
    return {is_value ? kIsExpression : kAtExpression,
            ops[ops[0].atom == DW_OP_call_frame_cfa ? 1 : 0].atom};
  }
  const bool has_offset = count > 1 && ops[1].atom == DW_OP_plus_uconst;
  if (number == kSp && is_value && !has_offset) return {};
  return {is_value ? kIsOffset : kAtOffset, has_offset ? static_cast<int32_t>(ops[1].number) : 0};
}

void assert_same_rules(const FrameRules& rules, Dwarf_Frame* frame) {
  bool signal_frame = false;
  dwarf_frame_info(frame, nullptr, nullptr, &signal_frame);
  ASSERT_EQ(rules.signal_frame, signal_frame);

  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  ASSERT_EQ(dwarf_frame_cfa(frame, &ops, &count), 0);
  if (rules.row.cfa.kind == CfaRule::Kind::kRegister) {
    ASSERT_EQ(ops[0].atom, DW_OP_bregx);
    ASSERT_EQ(rules.row.cfa.base, ops[0].number);
    ASSERT_EQ(rules.row.cfa.offset, static_cast<int64_t>(ops[0].number2));
  } else {
    ASSERT_EQ(rules.expression(rules.row.cfa.expression)[0], ops[0].atom);
  }
  for (size_t number = 0; number < kRegisterCount; ++number) {
    ASSERT_EQ(comparable_rule(rules, number), libdw_rule(frame, number)) << "register " << number;
  }
}

class LibdwOracle : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(, LibdwOracle,
                         testing::Values("libc.so.6", "libstdc++.so.6", "ld-linux-x86-64.so.2",
                                         "libunwind_frames.so"));

TEST_P(LibdwOracle, AgreesOnTheRules) {
  link_map* library = nullptr;
  ASSERT_EQ(dlinfo(dlopen(GetParam(), RTLD_LAZY), RTLD_DI_LINKMAP, &library), 0);
  dl_find_object object;
  ASSERT_EQ(_dl_find_object(library->l_ld, &object), 0);
  const auto* base = reinterpret_cast<const uint8_t*>(library->l_addr);
  const Region image{base, static_cast<size_t>(static_cast<uint8_t*>(object.dlfo_map_end) - base)};
  const auto header = parse_eh_frame_header(
      image, image.address_of(static_cast<const uint8_t*>(object.dlfo_eh_frame)));
  ASSERT_TRUE(header);
  const UnwindTable table{image, header->index};

  elf_version(EV_CURRENT);
  const int fd = open(library->l_name, O_RDONLY | O_CLOEXEC);
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(elf_begin(fd, ELF_C_READ_MMAP, nullptr),
                                                     elf_end);
  const std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> cfi(dwarf_getcfi_elf(elf.get()),
                                                                 dwarf_cfi_end);
  size_t compared = 0;
  const uint64_t stride = image.size_bytes < (1 << 18) ? 1 : 11;
  for (uint64_t address = 0; address < image.size_bytes; address += stride) {
    Dwarf_Frame* frame = nullptr;
    const bool covered = dwarf_cfi_addrframe(cfi.get(), address, &frame) == 0;
    const std::unique_ptr<Dwarf_Frame, decltype(&free)> owner(frame, free);
    const auto fde = find_fde(table, address);
    ASSERT_EQ(fde.has_value(), covered) << std::hex << address;
    if (!fde) continue;
    FrameRules rules;
    ASSERT_TRUE(decode_rules(image, *fde, address, rules)) << std::hex << address;
    ASSERT_NO_FATAL_FAILURE(assert_same_rules(rules, frame)) << std::hex << address;
    ++compared;
  }
  EXPECT_GT(compared, 200);
  close(fd);
}

}  // namespace
}  // namespace sonde::unwind
