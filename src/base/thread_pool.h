#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

#include "treadle/function_ref.h"

namespace treadle {

/// Threads for work that lasts microseconds: they spin for a while between jobs, and only then sleep.
///
/// Each thread starts on the same share of every job, which keeps its cache warm, and then takes from the others. No
/// job waits for a thread that has taken nothing, so one that is asleep or descheduled costs only its help.
class ThreadPool {
 public:
  using Task = FunctionRef<void(int64_t begin, int64_t end)>;

  /// The caller of `run` counts as one of the threads. The others start with the first job that needs them.
  explicit ThreadPool(int threads) : shares_(threads) {}
  ~ThreadPool();

  int size() const { return static_cast<int>(shares_.size()); }

  /// Calls `task`, which must not throw, on ranges that together cover 0 to `count - 1`. While another caller has the
  /// threads, this one works alone.
  void run(int64_t count, Task task);

 private:
  static constexpr size_t cache_line_pair = 128;

  /// The pieces that nobody has taken: the first in the low half, the end in the high half.
  struct alignas(cache_line_pair) Share {
    std::atomic<uint64_t> pieces = 0;
  };

  void start_workers();
  void serve(int thread);
  /// Runs pieces until none is left to take.
  void drain(int thread);

  std::vector<Share> shares_;
  std::vector<std::thread> workers_;
  std::mutex in_use_;

  // A thread reads the job only while it holds a piece, which keeps the job from ending.
  alignas(cache_line_pair) const Task* task_ = nullptr;
  int64_t count_ = 0;
  int64_t piece_count_ = 0;
  std::atomic<uint32_t> generation_ = 0;
  std::atomic<bool> stopping_ = false;
  alignas(cache_line_pair) std::atomic<int64_t> unfinished_ = 0;
};

}  // namespace treadle
