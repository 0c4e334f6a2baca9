#include "stand_ins/common/memory.h"

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <map>

#include "base/math.h"
#include "stand_ins/common/checks.h"

namespace stand_in {
namespace {

constexpr int alignment = 256;

std::map<uintptr_t, size_t, std::greater<>>& allocations() {
  static auto* const sizes = new std::map<uintptr_t, size_t, std::greater<>>;
  return *sizes;
}

}  // namespace

void* allocate(size_t bytes) {
  expect(bytes > 0, "an allocation has no bytes");
  void* const address =
      bytes <= memory_bytes ? std::aligned_alloc(alignment, treadle::round_up(bytes, alignment)) : nullptr;
  if (address == nullptr) return nullptr;
  allocations()[reinterpret_cast<uintptr_t>(address)] = bytes;
  return std::memset(address, 0xCD, bytes);
}

void release(void* address) {
  expect(allocations().erase(reinterpret_cast<uintptr_t>(address)) == 1, "memory was freed twice");
  std::free(address);
}

bool is_allocated(const void* address, size_t bytes) {
  const auto start = reinterpret_cast<uintptr_t>(address);
  const auto found = allocations().lower_bound(start);
  return found != allocations().end() && start + bytes <= found->first + found->second;
}

uint64_t nanoseconds() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

}  // namespace stand_in
