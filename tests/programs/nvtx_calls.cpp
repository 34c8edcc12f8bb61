// Each kind of NVTX call, once. It checks the declarations that sonde keeps in place of NVIDIA's.

#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <cstddef>
#include <thread>

#include "runtime/nvtx/abi.h"
#include "scenario.h"

namespace {

namespace ours = sonde::nvtx;

#define SAME_FIELD(Ours, our_field, Theirs, their_field)                            \
  static_assert(offsetof(ours::Ours, our_field) == offsetof(Theirs, their_field) && \
                sizeof(ours::Ours::our_field) == sizeof(Theirs::their_field))
#define SAME_VALUE(our_value, their_value) \
  static_assert(static_cast<int>(ours::our_value) == static_cast<int>(their_value))
#define SAME_CORE_CALL(name) SAME_VALUE(CoreCall::k##name, NVTX_CBID_CORE_##name)
#define SAME_DOMAIN_CALL(name) SAME_VALUE(DomainCall::k##name, NVTX_CBID_CORE2_Domain##name)

SAME_FIELD(EventAttributes, category, nvtxEventAttributes_t, category);
SAME_FIELD(EventAttributes, color_type, nvtxEventAttributes_t, colorType);
SAME_FIELD(EventAttributes, color, nvtxEventAttributes_t, color);
SAME_FIELD(EventAttributes, payload_type, nvtxEventAttributes_t, payloadType);
SAME_FIELD(EventAttributes, payload, nvtxEventAttributes_t, payload);
SAME_FIELD(EventAttributes, message_type, nvtxEventAttributes_t, messageType);
SAME_FIELD(EventAttributes, message, nvtxEventAttributes_t, message);
SAME_FIELD(ResourceAttributes, identifier_type, nvtxResourceAttributes_t, identifierType);
SAME_FIELD(ResourceAttributes, identifier, nvtxResourceAttributes_t, identifier);
SAME_FIELD(ResourceAttributes, message_type, nvtxResourceAttributes_t, messageType);
SAME_FIELD(ResourceAttributes, message, nvtxResourceAttributes_t, message);
SAME_FIELD(CallbacksTable, get_functions, NvtxExportTableCallbacks, GetModuleFunctionTable);
SAME_VALUE(kCallbacksTableId, NVTX_ETID_CALLBACKS);
SAME_VALUE(kColorIsArgb, NVTX_COLOR_ARGB);
SAME_VALUE(kNativeThreadResource, NVTX_RESOURCE_TYPE_GENERIC_THREAD_NATIVE);
SAME_VALUE(Module::kCore, NVTX_CB_MODULE_CORE);
SAME_VALUE(Module::kDomains, NVTX_CB_MODULE_CORE2);
SAME_VALUE(MessageType::kRegistered, NVTX_MESSAGE_TYPE_REGISTERED);
SAME_VALUE(PayloadType::kFloat, NVTX_PAYLOAD_TYPE_FLOAT);
SAME_CORE_CALL(MarkEx);
SAME_CORE_CALL(MarkA);
SAME_CORE_CALL(MarkW);
SAME_CORE_CALL(RangeStartEx);
SAME_CORE_CALL(RangeStartA);
SAME_CORE_CALL(RangeStartW);
SAME_CORE_CALL(RangeEnd);
SAME_CORE_CALL(RangePushEx);
SAME_CORE_CALL(RangePushA);
SAME_CORE_CALL(RangePushW);
SAME_CORE_CALL(RangePop);
SAME_CORE_CALL(NameCategoryA);
SAME_CORE_CALL(NameCategoryW);
SAME_CORE_CALL(NameOsThreadA);
SAME_CORE_CALL(NameOsThreadW);
SAME_DOMAIN_CALL(MarkEx);
SAME_DOMAIN_CALL(RangeStartEx);
SAME_DOMAIN_CALL(RangeEnd);
SAME_DOMAIN_CALL(RangePushEx);
SAME_DOMAIN_CALL(RangePop);
SAME_DOMAIN_CALL(ResourceCreate);
SAME_DOMAIN_CALL(NameCategoryA);
SAME_DOMAIN_CALL(NameCategoryW);
SAME_DOMAIN_CALL(RegisterStringA);
SAME_DOMAIN_CALL(RegisterStringW);
SAME_DOMAIN_CALL(CreateA);
SAME_DOMAIN_CALL(CreateW);

nvtxEventAttributes_t attributes(const char* message) {
  nvtxEventAttributes_t event{.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  event.messageType = NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = message;
  return event;
}

void texts(char** /*arguments*/) {
  char reused[] = "first";
  CHECK(nvtxRangePushA(reused) == 0);
  memcpy(reused, "other", sizeof reused);
  CHECK(nvtxRangePushA(reused) == 1);
  CHECK(nvtxRangePushW(L"wide é€😀") == 2);
  for (int level = 2; level >= 0; --level) CHECK(nvtxRangePop() == level);
  CHECK(nvtxRangePop() < 0);
  nvtxMarkA("mark");
  nvtxNameOsThreadA(gettid(), "named by NVTX");
}

void details(char** /*arguments*/) {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("physics");
  nvtxDomainNameCategoryA(domain, 4, "solver");
  nvtxEventAttributes_t event = attributes(nullptr);
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringA(domain, "registered");
  event.colorType = NVTX_COLOR_ARGB;
  event.color = 0xff102030;
  event.category = 4;
  event.payloadType = NVTX_PAYLOAD_TYPE_INT32;
  event.payload.iValue = -5;
  nvtxDomainRangePushEx(domain, &event);
  nvtxDomainRangePop(domain);

  event = attributes("mark");
  event.category = 9;
  event.payloadType = NVTX_PAYLOAD_TYPE_FLOAT;
  event.payload.fValue = 1.5F;
  nvtxMarkEx(&event);
}

// Each domain has its own stack, so "a" may end while "b" is open.
void crossed_domains(char** /*arguments*/) {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("other");
  const nvtxEventAttributes_t event = attributes("b");
  nvtxRangePushA("a");
  nvtxDomainRangePushEx(domain, &event);
  nvtxRangePop();
  usleep(200'000);
  nvtxDomainRangePop(nvtxDomainCreateW(L"other"));
}

void ranges(char** /*arguments*/) {
  nvtxRangeStartA("never ends");
  for (int i = 0; i < 100; ++i) {
    const nvtxRangeId_t first = nvtxRangeStartA("request");
    nvtxRangeId_t second = 0;
    std::thread([&] {
      second = nvtxRangeStartA("request");
      nvtxRangeEnd(first);
    }).join();
    nvtxRangeEnd(second);
  }
}

}  // namespace

SCENARIO_MAIN(SCENARIO(texts), SCENARIO(details), SCENARIO(crossed_domains), SCENARIO(ranges))
