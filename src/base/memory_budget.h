#pragma once

#include <cstdint>
#include <memory>

namespace treadle {

/// A cap on the memory that is allocated on something's behalf. Copies share it, and any thread may use it.
class MemoryBudget {
  struct Account;

 public:
  /// With no limit, it counts nothing.
  explicit MemoryBudget(int64_t limit = 0);

  /// While one lives, its thread's calls of `reserve` go to the budget.
  class Scope {
   public:
    explicit Scope(const MemoryBudget& budget);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Account* outer_;
  };

  /// Counts `bytes` until the result and its copies are gone, or throws `OutOfMemory`. Null outside any budget.
  static std::shared_ptr<const void> reserve(int64_t bytes);

 private:
  static thread_local Account* current;

  std::shared_ptr<Account> account_;
};

}  // namespace treadle
