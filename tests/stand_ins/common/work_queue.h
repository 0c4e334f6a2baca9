#pragma once

#include <cstdint>
#include <deque>
#include <functional>

namespace stand_in {

/// Work that runs as late as it may, which shows a host that does not wait for it or keep its memory.
class WorkQueue {
 public:
  /// Gives the position after the work.
  int64_t push(std::function<void()> work) {
    pending_.push_back(std::move(work));
    return end();
  }

  int64_t end() const { return done_ + std::ssize(pending_); }
  bool has_reached(int64_t position) const { return done_ >= position; }

  void run_until(int64_t position) {
    while (!has_reached(position)) {
      const std::function<void()> work = std::move(pending_.front());
      pending_.pop_front();
      work();
      ++done_;
    }
  }

  /// Whether the position has been reached. Asking often enough gets there.
  bool poll(int64_t position) {
    if (!has_reached(position) && ++polls_ % 4 == 0) run_until(done_ + 1);
    return has_reached(position);
  }

 private:
  std::deque<std::function<void()>> pending_;
  int64_t done_ = 0;
  int64_t polls_ = 0;
};

}  // namespace stand_in
