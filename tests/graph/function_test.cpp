#include <thread>

#include "graph/known.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/views.h"
#include "support/errors.h"
#include "support/graphs.h"

namespace treadle::ops {
namespace {

using graph::Function;

TREADLE_DEVICE_SUITE(Functions, testing::GraphTest);

Tensor ones(int64_t rows, int64_t columns) { return {std::vector<float>(rows * columns, 1), {rows, columns}}; }

const std::vector<graph::Parameter> one_matrix{{"x", DType::f32, {{"rows", "columns"}}}};

std::vector<Value> row_sums(std::span<const Value> in) { return {sum(in[0], {1})}; }

TEST_P(Functions, PreparedRangesCompileNothingMore) {
  const Device device(device_name());
  int traces = 0;
  Function function(device, one_matrix, [&](auto in) {
    ++traces;
    return row_sums(in);
  });
  function.prepare({{"rows", {1, 5}}, {"columns", {0, 70}}});
  const int prepared = traces;
  const int64_t compiled = device.statistics().kernels_compiled;
  for (int64_t columns = 0; columns <= 70; ++columns) {
    const int64_t rows = 1 + columns % 5;
    ASSERT_EQ(function.run(std::vector{ones(rows, columns)})[0].to_vector<float>(), std::vector<float>(rows, columns));
  }
  EXPECT_EQ(traces, prepared);
  EXPECT_LE(traces, 8);
  EXPECT_EQ(device.statistics().kernels_compiled, compiled);
}

TEST_P(Functions, PreparingSetsAsideTheMemoryOfTheLargestSizes) {
  const Device device(device_name());
  Function function(device, one_matrix, [](auto in) {
    const Value products = ops::matmul(in[0], ops::swap_axes(in[0], 0, 1));
    return std::vector{ops::matmul(products, in[0])};
  });
  function.prepare({{"rows", {200, 256}}, {"columns", {2, 2}}});
  const int64_t prepared = device.statistics().bytes_in_use;
  EXPECT_GE(prepared, 256 * 256 * 4);
  for (const int64_t rows : {200, 256}) function.run(std::vector{ones(rows, 2)})[0].to_vector<float>();
  EXPECT_LT(device.statistics().bytes_in_use - prepared, 200 * 200 * 4);
}

TEST_P(Functions, ADecisionAboutSizesGuardsItsPlan) {
  Function function(Device(device_name()), {{"a", DType::f32, {{"n", "?"}}}, {"b", DType::f32, {{"n", "?"}}}},
                    [](auto in) { return std::vector{in[0] + in[1]}; });
  EXPECT_EQ(function.run(std::vector{ones(2, 3), ones(2, 3)})[0].shape(), (treadle::Shape{2, 3}));
  EXPECT_EQ(function.run(std::vector{ones(2, 1), ones(2, 4)})[0].to_vector<float>(), std::vector<float>(8, 2));
  EXPECT_EQ(function.run(std::vector{ones(2, 5), ones(2, 1)})[0].to_vector<float>(), std::vector<float>(10, 2));
  EXPECT_ERROR(function.run(std::vector{ones(2, 5), ones(2, 2)}), InvalidArgument, "do not broadcast");
}

TEST_P(Functions, ReplaysSeeNewInputsAndLeaveOldOutputsAlone) {
  const Device device(device_name());
  Function function(device, one_matrix,
                    [](auto in) { return std::vector{sum(swap_axes(in[0] - max(in[0], {0}) * 2, 0, 1), {0, 1})}; });
  const Tensor first = function.run(std::vector{ones(3, 4)})[0];
  int64_t peak = 0;
  for (int run = 1; run < 8; ++run) {
    EXPECT_EQ(function.run(std::vector{Tensor(std::vector<float>(12, run), {3, 4})})[0].to_vector<float>()[0],
              -12 * run);
    const DeviceStatistics now = device.statistics();
    if (run > 2) {
      EXPECT_EQ(now.bytes_in_use + now.bytes_cached, peak);
    }
    peak = now.bytes_in_use + now.bytes_cached;
  }
  EXPECT_EQ(first.to_vector<float>()[0], -12);
}

TEST_P(Functions, ABadIndexIsRaisedAtTheNextReadOnly) {
  Function function(Device(device_name()), {{"x", DType::i32, {{3}}}, {"i", DType::i64, {{2}}}},
                    [](auto in) { return std::vector{take(in[0], in[1], 0)}; });
  const auto run = [&](int64_t index) {
    return function.run(std::vector{Tensor(std::vector{5, 6, 7}, {3}), Tensor(std::vector<int64_t>{0, index}, {2})})[0]
        .to_vector<int32_t>();
  };
  for (const int64_t bad : {int64_t{3}, int64_t{-4}, int64_t{1} << 32})
    EXPECT_ERROR(run(bad), InvalidArgument, "out of range for axis 0");
  EXPECT_EQ(run(-1), (std::vector{5, 7}));
}

TEST_P(Functions, ATensorLargerThanMemoryIsRefused) {
  Function function(Device(device_name()), one_matrix, [](auto in) {
    return std::vector{broadcast_to(in[0], {1 << 20, in[0].shape()[0] * (1 << 20), 1})};
  });
  EXPECT_ERROR(function.run(std::vector{ones(1, 1)}), OutOfMemory, "4.0 TiB");
}

TEST_P(Functions, ThreadsShareOne) {
  Function function(Device(device_name()), one_matrix, row_sums);
  std::vector<std::jthread> threads;
  for (int columns = 20; columns < 24; ++columns) {
    threads.emplace_back([&, columns] {
      for (int run = 0; run < 10; ++run)
        EXPECT_EQ(function.run(std::vector{ones(3, columns)})[0].to_vector<float>(), std::vector<float>(3, columns));
    });
  }
}

TEST(ShapeArithmetic, StaysSymbolicUntilItMeetsFloats) {
  sym::Hints sizes({{"n", 9}});
  const graph::HintScope scope(sizes);
  const Expr n = sym::symbol("n", 1);
  const Value shape = concat({size_list({n, 12}) * 2, size_list({n}) / 2}, 0);
  EXPECT_EQ(graph::known_elements(take(shape, size_list({2, 0}), 0)), (std::vector{n / 2, n * 2}));
  EXPECT_EQ(graph::known_elements(prod(shape, {0})), std::vector{n * (n / 2) * 48});
  EXPECT_TRUE(sizes.guards().empty());

  EXPECT_EQ(graph::evaluate_now(sqrt(size_value(n, DType::f32))).to_vector<float>(), std::vector<float>{3});
  EXPECT_EQ(sizes.guards(), std::vector{equal(n, 9)});
}

TEST(MemoryPlan, BuffersThatLiveTogetherNeverOverlap) {
  std::mt19937 random(1);
  std::vector<graph::Lifetime> lifetimes;
  for (size_t i = 0; i < 300; ++i) lifetimes.push_back({static_cast<int64_t>(random() % 9000), i, i + random() % 12});
  for (const int64_t limit : {int64_t{1} << 30, int64_t{16384}}) {
    const graph::MemoryPlan plan = graph::plan_memory(lifetimes, limit);
    int64_t total = 0;
    for (const int64_t bytes : plan.arena_bytes) {
      EXPECT_LE(bytes, limit);
      total += bytes;
    }
    EXPECT_LE(total, 2 * plan.largest_live_bytes);
    for (size_t a = 0; a < lifetimes.size(); ++a) {
      for (size_t b = a + 1; b < lifetimes.size() && lifetimes[b].first <= lifetimes[a].last; ++b) {
        const auto& [left, right] = std::tie(plan.places[a], plan.places[b]);
        EXPECT_TRUE(left.arena != right.arena || left.offset + lifetimes[a].bytes <= right.offset ||
                    right.offset + lifetimes[b].bytes <= left.offset);
      }
    }
  }
}

TEST(MemoryPlans, KeepSmallTensorsOutOfTheGapsThatLargeOnesNeed) {
  constexpr int64_t large = 1 << 20;
  const std::vector<graph::Lifetime> lifetimes{{large, 0, 1}, {256, 1, 5}, {256, 2, 5}, {large, 3, 4}};
  const graph::MemoryPlan plan = graph::plan_memory(lifetimes, INT64_MAX);
  EXPECT_EQ(plan.arena_bytes, std::vector{large + 512});
  const std::vector<int64_t> offsets{0, large, large + 256, 0};
  for (size_t i = 0; i < offsets.size(); ++i) EXPECT_EQ(plan.places[i].offset, offsets[i]);
}

}  // namespace
}  // namespace treadle::ops
