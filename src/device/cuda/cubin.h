#pragma once

#include <string_view>

// NVIDIA's machine code, which is a 64-bit ELF file.
namespace treadle::device::cuda {

inline bool is_cubin(std::string_view code) { return code.starts_with("\177ELF"); }

/// Whether any function has a stack frame, for spilled registers or for arrays. True if that cannot be read.
bool uses_stack(std::string_view cubin);

}  // namespace treadle::device::cuda
