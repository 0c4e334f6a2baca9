#pragma once

#include <cstdint>
#include <functional>

namespace treadle {

/// Calls `task(0)` to `task(count - 1)` across the processors, then throws the error of the lowest index that failed.
/// It starts threads of its own, so it suits coarse work such as compiling.
void parallel_for(int64_t count, const std::function<void(int64_t)>& task);

}  // namespace treadle
