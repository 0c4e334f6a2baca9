#include "base/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <future>
#include <vector>

#include "base/system.h"
#include "treadle/cancel.h"

namespace treadle {

void parallel_for(int64_t count, const std::function<void(int64_t)>& task) {
  std::vector<std::exception_ptr> errors(count);
  std::atomic<int64_t> next = 0;
  const auto work = [&] {
    for (int64_t i = next++; i < count; i = next++) {
      try {
        CancellationScope::check();
        task(i);
      } catch (...) {
        errors[i] = std::current_exception();
        next = count;
      }
    }
  };
  {
    // Each waits for its thread as it is destroyed.
    std::vector<std::future<void>> workers;
    for (int64_t i = 1; i < std::min<int64_t>(count, processor_count()); ++i)
      workers.push_back(std::async(std::launch::async, work));
    work();
  }
  for (const auto& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace treadle
