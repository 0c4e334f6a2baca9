#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace treadle {

/// Levels of SIMD support, each including those before it. Processors other than x86-64 have only the baseline.
enum class InstructionSet : uint8_t { baseline, avx2, avx512 };

std::string_view to_string(InstructionSet instruction_set);
InstructionSet best_instruction_set();

std::string processor_name();

/// Null if there is no room. Large blocks ask for huge pages. `alignment` is a power of two.
void* allocate_aligned(int64_t bytes, int64_t alignment);
/// The pages of a large block go back to the system. `bytes` is at most what was asked for.
void free_aligned(void* address, int64_t bytes);

/// Tells the processor that this thread is waiting in a loop.
inline void relax_processor() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace treadle
