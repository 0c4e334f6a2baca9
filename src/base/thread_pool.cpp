#include "base/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <system_error>

#include "base/format.h"
#include "base/log.h"
#include "base/processor.h"

namespace treadle {
namespace {

constexpr int64_t pieces_per_thread = 16;

/// Waits for `is_ready` without sleeping, and gives up after about a millisecond.
template <class Predicate>
bool spin_until(const Predicate& is_ready) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    for (int i = 0; i < 64; ++i) {
      if (is_ready()) return true;
      relax_processor();
    }
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > 1ms) return false;
    if (waited > 100us) std::this_thread::yield();
  }
}

/// The owner takes from the front and the others from the back, so the owner's pieces stay together.
std::optional<int64_t> take_piece(std::atomic<uint64_t>& pieces, bool is_owner) {
  uint64_t seen = pieces.load(std::memory_order_relaxed);
  while (true) {
    const auto first = static_cast<uint32_t>(seen);
    const auto end = static_cast<uint32_t>(seen >> 32);
    if (first == end) return std::nullopt;
    const uint64_t rest = is_owner ? seen + 1 : seen - (uint64_t{1} << 32);
    if (pieces.compare_exchange_weak(seen, rest, std::memory_order_acquire)) return is_owner ? first : end - 1;
  }
}

}  // namespace

ThreadPool::~ThreadPool() {
  stopping_ = true;
  ++generation_;
  generation_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::run(int64_t count, Task task) {
  if (count <= 1 || size() == 1) return task(0, count);
  const std::unique_lock lock(in_use_, std::try_to_lock);
  if (!lock.owns_lock()) return task(0, count);
  if (task_ == nullptr) start_workers();

  task_ = &task;
  count_ = count;
  piece_count_ = std::min(count, size() * pieces_per_thread);
  unfinished_.store(piece_count_, std::memory_order_relaxed);
  const auto first_piece = [&](int thread) -> uint64_t { return (piece_count_ * thread + size() - 1) / size(); };
  for (int thread = 0; thread < size(); ++thread)
    shares_[thread].pieces.store(first_piece(thread) | first_piece(thread + 1) << 32, std::memory_order_release);
  ++generation_;
  generation_.notify_all();

  drain(0);
  while (!spin_until([&] { return unfinished_.load(std::memory_order_acquire) == 0; })) std::this_thread::yield();
}

void ThreadPool::start_workers() {
  try {
    for (int thread = 1; thread < size(); ++thread) workers_.emplace_back([this, thread] { serve(thread); });
  } catch (const std::system_error& error) {
    warn(formatted("running on {} of {} threads: {}", workers_.size() + 1, size(), error.what()));
  }
}

void ThreadPool::serve(int thread) {
  for (uint32_t seen = 0;;) {
    if (!spin_until([&] { return generation_.load(std::memory_order_relaxed) != seen; })) generation_.wait(seen);
    seen = generation_;
    if (stopping_) return;
    drain(thread);
  }
}

void ThreadPool::drain(int thread) {
  int64_t finished = 0;
  for (int step = 0; step < size(); ++step) {
    while (const auto piece = take_piece(shares_[(thread + step) % size()].pieces, step == 0)) {
      (*task_)(count_** piece / piece_count_, count_ * (*piece + 1) / piece_count_);
      ++finished;
    }
  }
  if (finished > 0) unfinished_.fetch_sub(finished, std::memory_order_release);
}

}  // namespace treadle
