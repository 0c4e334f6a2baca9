#include "base/processor.h"

#include <array>
#include <cstdlib>

#include <sys/mman.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace treadle {
namespace {

constexpr int64_t huge_page = 2 << 20;

}  // namespace

std::string_view to_string(InstructionSet instruction_set) {
  constexpr std::array<std::string_view, 3> names{"baseline", "avx2", "avx512"};
  return names[static_cast<int>(instruction_set)];
}

InstructionSet best_instruction_set() {
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2"))
    return InstructionSet::baseline;
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  return has_avx512 ? InstructionSet::avx512 : InstructionSet::avx2;
#else
  return InstructionSet::baseline;
#endif
}

std::string processor_name() {
#if defined(__x86_64__)
  std::array<unsigned, 13> words{};
  for (unsigned part = 0; part < 3; ++part) {
    unsigned* to = &words[4 * part];
    __get_cpuid(0x80000002 + part, to, to + 1, to + 2, to + 3);
  }
  const std::string name = reinterpret_cast<const char*>(words.data());
  const size_t first = name.find_first_not_of(' ');
  if (first != std::string::npos) return name.substr(first, name.find_last_not_of(' ') + 1 - first);
#endif
  return "CPU";
}

void* allocate_aligned(int64_t bytes, int64_t alignment) {
  const bool is_large = bytes >= huge_page;
  void* address = nullptr;
  if (posix_memalign(&address, is_large ? huge_page : alignment, bytes) != 0) return nullptr;
#ifdef MADV_HUGEPAGE
  if (is_large) madvise(address, bytes, MADV_HUGEPAGE);
#endif
  return address;
}

void free_aligned(void* address, int64_t bytes) {
  // `free` keeps the pages of a block that it cut from its heap.
  if (bytes >= huge_page) madvise(address, bytes - bytes % huge_page, MADV_DONTNEED);
  std::free(address);
}

}  // namespace treadle
