#pragma once

namespace sonde::runtime {

// Runs `work` on the stack that ends at `top`, which is aligned to 16 bytes.
template <typename Work>
void call_on_stack(void* top, Work work) noexcept {
  void (*call)(Work*) = [](Work* pointer) { (*pointer)(); };
  Work* argument = &work;
#if defined(__x86_64__)
  asm volatile(
      "mov %%rsp, %%rbx\n"
      "mov %[top], %%rsp\n"
      "call *%[call]\n"
      "mov %%rbx, %%rsp\n"
      : "+D"(argument), [top] "+S"(top), [call] "+d"(call)
      :
      : "rax", "rbx", "rcx", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4",
        "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14",
        "xmm15", "cc", "memory");
#else
#error "sonde cannot switch stacks on this architecture"
#endif
}

}  // namespace sonde::runtime
