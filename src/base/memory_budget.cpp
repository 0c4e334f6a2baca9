#include "base/memory_budget.h"

#include <mutex>
#include <utility>

#include "base/error.h"

namespace treadle {

struct MemoryBudget::Account : std::enable_shared_from_this<Account> {
  explicit Account(int64_t most) : limit(most) {}

  const int64_t limit;
  std::mutex mutex;
  int64_t used = 0;
};

thread_local MemoryBudget::Account* MemoryBudget::current = nullptr;

MemoryBudget::MemoryBudget(int64_t limit) : account_(limit > 0 ? std::make_shared<Account>(limit) : nullptr) {
  require(limit >= 0, "a memory limit cannot be {}", limit);
}

MemoryBudget::Scope::Scope(const MemoryBudget& budget) : outer_(std::exchange(current, budget.account_.get())) {}
MemoryBudget::Scope::~Scope() { current = outer_; }

std::shared_ptr<const void> MemoryBudget::reserve(int64_t bytes) {
  if (current == nullptr) return nullptr;
  {
    const std::lock_guard lock(current->mutex);
    if (bytes > current->limit - current->used) {
      fail<OutOfMemory>("{} more is needed, but the model holds {} and its memory limit is {}", format_bytes(bytes),
                        format_bytes(current->used), format_bytes(current->limit));
    }
    current->used += bytes;
  }
  return {current, [account = current->shared_from_this(), bytes](const void*) {
            const std::lock_guard lock(account->mutex);
            account->used -= bytes;
          }};
}

}  // namespace treadle
