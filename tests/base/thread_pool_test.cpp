#include "base/thread_pool.h"

#include <gtest/gtest.h>

namespace treadle {
namespace {

void expect_each_index_once(ThreadPool& pool, int64_t count) {
  std::vector<int> visits(count);
  pool.run(count, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) ++visits[i];
  });
  EXPECT_EQ(visits, std::vector<int>(count, 1));
}

TEST(ThreadPool, CoversEveryIndexOnce) {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    for (int count = 0; count < 300; ++count) expect_each_index_once(pool, count);
  }
}

TEST(ThreadPool, ServesCallersThatRace) {
  ThreadPool pool(3);
  const auto call = [&] {
    for (int i = 0; i < 200; ++i) expect_each_index_once(pool, 1000);
  };
  const std::jthread other(call);
  call();
}

TEST(ThreadPool, WakesThreadsThatHaveGoneToSleep) {
  using namespace std::chrono_literals;
  ThreadPool pool(2);
  for (int round = 0; round < 2; ++round) {
    std::atomic<int> arrived = 0;
    std::atomic<int> met = 0;
    pool.run(2, [&](int64_t /*begin*/, int64_t /*end*/) {
      ++arrived;
      for (int waits = 0; arrived < 2 && waits < 10'000; ++waits) std::this_thread::sleep_for(1ms);
      if (arrived == 2) ++met;
    });
    EXPECT_EQ(met, 2);
    std::this_thread::sleep_for(20ms);
  }
}

}  // namespace
}  // namespace treadle
