#pragma once

namespace sonde::runtime {

// Looks up what the hooks for `exec` and `posix_spawn` call, which is unsafe after `vfork`.
void resolve_exec_functions() noexcept;

}  // namespace sonde::runtime
