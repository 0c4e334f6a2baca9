#include "runtime/memory_pool.h"

#include <gtest/gtest.h>

#include "device/registry.h"

namespace treadle::testing {
namespace {

constexpr int64_t mebibyte = 1 << 20;

/// Each size is too far from the others to reuse their blocks, and together they pass what the pool keeps.
void allocate_and_free_shrinking_sizes(runtime::MemoryPool& pool) {
  for (const int64_t size : {79, 63, 50, 39, 31}) pool.allocate(size * mebibyte);
}

TEST(MemoryPool, FreesItsBlocksWhenItKeepsTooMuch) {
  const auto pool = std::make_shared<runtime::MemoryPool>(device::open("cpu"));
  pool->allocate(100 * mebibyte);
  allocate_and_free_shrinking_sizes(*pool);
  EXPECT_EQ(pool->usage().cached, (39 + 31) * mebibyte);
}

TEST(MemoryPool, EmptiesASlotThatHoldsAnOldBlock) {
  const auto pool = std::make_shared<runtime::MemoryPool>(device::open("cpu"));
  const auto slot = std::make_shared<runtime::MemoryPool::Slot>();
  const std::weak_ptr<void> block = pool->keep(slot, [&] { return pool->allocate(100 * mebibyte).view.allocation; });
  allocate_and_free_shrinking_sizes(*pool);
  EXPECT_TRUE(block.expired());
}

}  // namespace
}  // namespace treadle::testing
