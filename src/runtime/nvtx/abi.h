// The part of NVTX 3's injection interface that sonde uses, declared here so that the build needs
// no toolkit. A test checks it against NVIDIA's headers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sonde::nvtx {

enum class MessageType : int32_t { kAscii = 1, kWide, kRegistered };
enum class PayloadType : int32_t { kUint64 = 1, kInt64, kDouble, kUint32, kInt32, kFloat };
constexpr int32_t kColorIsArgb = 1;

struct EventAttributes {
  uint16_t version;
  uint16_t size;
  uint32_t category;
  int32_t color_type;
  uint32_t color;
  PayloadType payload_type;
  int32_t reserved;
  uint64_t payload;  // Narrow types are in the low half.
  MessageType message_type;
  const void* message;
};

struct ResourceAttributes {
  uint16_t version;
  uint16_t size;
  int32_t identifier_type;
  uint64_t identifier;
  MessageType message_type;
  const void* message;
};
constexpr int32_t kNativeThreadResource = 1 << 16 | 3;

// Indexes into the two tables of functions.
enum class Module : int32_t { kCore = 1, kDomains = 5 };

enum class CoreCall : uint32_t {
  kMarkEx = 1,
  kMarkA,
  kMarkW,
  kRangeStartEx,
  kRangeStartA,
  kRangeStartW,
  kRangeEnd,
  kRangePushEx,
  kRangePushA,
  kRangePushW,
  kRangePop,
  kNameCategoryA,
  kNameCategoryW,
  kNameOsThreadA,
  kNameOsThreadW,
};

enum class DomainCall : uint32_t {
  kMarkEx = 1,
  kRangeStartEx,
  kRangeEnd,
  kRangePushEx,
  kRangePop,
  kResourceCreate,
  kResourceDestroy,
  kNameCategoryA,
  kNameCategoryW,
  kRegisterStringA,
  kRegisterStringW,
  kCreateA,
  kCreateW,
};

using Function = void (*)();

constexpr uint32_t kCallbacksTableId = 1;
struct CallbacksTable {
  size_t size;
  // Each entry of the table points to where the program keeps that function.
  int (*get_functions)(Module module, Function*** table, unsigned* count);
};

using GetExportTable = const void* (*)(uint32_t id);

}  // namespace sonde::nvtx
