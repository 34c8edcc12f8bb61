#include "frames.h"

// clang-format off
#define FUNCTION(name, body) \
  __asm__(".pushsection .text; .globl " #name "; .type " #name ", @function; " #name ": " body \
          "; .size " #name ", . - " #name "; .popsection")

FUNCTION(frame_on_rbx,
         ".cfi_startproc;"
         "push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16;"
         "mov %rsp, %rbx; .cfi_def_cfa_register rbx;"
         "sub $200, %rsp; and $-64, %rsp;"
         "call .Lspoil_rbx;"
         "mov %rbx, %rsp; .cfi_def_cfa_register rsp;"
         "pop %rbx; .cfi_def_cfa_offset 8;"
         "ret; .cfi_endproc;"
         ".Lspoil_rbx: .cfi_startproc;"
         "push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16;"
         "xor %ebx, %ebx;"
         "call *%rdi;"
         "pop %rbx; .cfi_def_cfa_offset 8;"
         "ret; .cfi_endproc");

FUNCTION(frame_with_stored_cfa,
         ".cfi_startproc;"
         "mov %rsp, %rax; .cfi_def_cfa_register rax;"
         "sub $100, %rsp; and $-64, %rsp;"
         // def_cfa_expression: breg7 16, deref, plus_uconst 8
         "mov %rax, 16(%rsp); .cfi_escape 0x0f, 5, 0x77, 16, 0x06, 0x23, 8;"
         "call *%rdi;"
         "mov 16(%rsp), %rsp; .cfi_def_cfa rsp, 8;"
         "ret; .cfi_endproc");

FUNCTION(frame_with_only_frame_pointer,
         "push %rbp; mov %rsp, %rbp; push $0; push $0; call *%rdi; leave; ret");

FUNCTION(frame_with_nothing,
         "push %rbp; xor %ebp, %ebp; call *%rdi; pop %rbp; ret");

// Bit 8 of the flags is the trap flag.
FUNCTION(frame_single_stepping,
         ".cfi_startproc;"
         "pushf; .cfi_def_cfa_offset 16;"
         "pushf; .cfi_def_cfa_offset 24;"
         "orw $0x100, (%rsp);"
         "popf; .cfi_def_cfa_offset 16;"
         "call *%rdi;"
         "popf; .cfi_def_cfa_offset 8;"
         "ret; .cfi_endproc");
// clang-format on
