// Functions whose frames have known shapes. Most end by calling `next`.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

typedef void (*Next)(void);  // NOLINT(modernize-use-using): C includes this too.

void frame_recursive(int depth, Next next);
void frame_large(Next next);
void frame_realigned(int size_bytes, Next next);
// Calls libc for the first time, by way of the PLT and the loader, and then the vDSO.
void frame_calling_libraries(void);

// The CFA is counted from rbx, which the callee saves and then overwrites.
void frame_on_rbx(Next next);
// The CFA is stored in the frame, as in OpenSSL's assembly.
void frame_with_stored_cfa(Next next);
// Without unwind tables.
void frame_with_only_frame_pointer(Next next);
void frame_with_nothing(Next next);  // Zeroes the frame pointer.

// Raises SIGTRAP after every instruction of `next`.
void frame_single_stepping(Next next);

// The program may define this, to be called from the constructor of this library.
extern void frames_on_load(void) __attribute__((weak));

#ifdef __cplusplus
}
#endif
