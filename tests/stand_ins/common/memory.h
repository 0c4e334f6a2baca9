#pragma once

#include <cstddef>
#include <cstdint>

namespace stand_in {

/// What each imitated GPU has.
constexpr size_t memory_bytes = size_t{4} << 30;

/// Filled with rubbish. Null if it is too much.
void* allocate(size_t bytes);
void release(void* address);

/// Whether these bytes lie in one allocation that has not been released.
bool is_allocated(const void* address, size_t bytes);

/// From a clock that never stands still.
uint64_t nanoseconds();

}  // namespace stand_in
