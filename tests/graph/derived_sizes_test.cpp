#include <cmath>

#include "graph/known.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/reduce.h"
#include "ops/views.h"
#include "support/graphs.h"

namespace treadle::ops {
namespace {

TREADLE_DEVICE_SUITE(DerivedSizes, testing::GraphTest);

Expr known_size(const Value& value) { return graph::known_elements(cast(value, DType::i64)).value().at(0); }

Tensor zeros_of_length(int64_t length) { return {std::vector<int32_t>(length), {length}}; }

TEST_P(DerivedSizes, OnePlanFollowsSizesThroughFloats) {
  int traces = 0;
  graph::Function function(Device(device_name()), {{"x", DType::i32, {{"n"}}}}, [&](auto in) {
    ++traces;
    const Value sizes = cast(size_list({in[0].size(), 50}), DType::f32);
    const Value scaled = floor(sizes * (20 / min(sizes, {0})) * 0.7);
    return std::vector{iota(DType::i32, {known_size(slice(scaled, 0, 1, 1))}, 0), scaled};
  });
  for (int n = 23; n < 41; ++n) {
    const auto scaled = [&](int size) {
      return std::floor(static_cast<float>(size) * (20 / static_cast<float>(n)) * 0.7F);
    };
    const std::vector<Tensor> results = function.run(std::vector{zeros_of_length(n)});
    EXPECT_EQ(results[0].to_vector<int32_t>().back(), scaled(50) - 1);
    EXPECT_EQ(results[1].to_vector<float>().at(1), scaled(50));
  }
  EXPECT_EQ(traces, 1);
}

TEST_P(DerivedSizes, MayBeNegativeOrZeroOrHuge) {
  graph::Function function(Device(device_name()), {{"x", DType::i32, {{"n"}}}}, [](auto in) {
    const Value centred = size_value(in[0].size(), DType::f32) - 4;
    return std::vector{cast(centred * centred * centred * 134217728, DType::i64), cast(centred < 0, DType::i32)};
  });
  for (const int64_t n : {5, 4, 3, 2, 1, 6, 7, 9}) {
    const std::vector<Tensor> results = function.run(std::vector{zeros_of_length(n)});
    EXPECT_EQ(results[0].to_vector<int64_t>().at(0), (n - 4) * (n - 4) * (n - 4) * 134217728);
    EXPECT_EQ(results[1].to_vector<int32_t>().at(0), n < 4 ? 1 : 0);
  }
}

TEST(ShapeArithmetic, TakesTheEndsOfInt64AsNoLimit) {
  const Expr n = sym::symbol("n", 1);
  EXPECT_EQ(known_size(minimum(size_value(INT64_MAX), size_value(n))), n);
  EXPECT_EQ(known_size(maximum(size_value(n), size_value(INT64_MIN))), n);
  EXPECT_EQ(known_size(maximum(size_value(n), size_value(INT64_MAX))), INT64_MAX);
}

}  // namespace
}  // namespace treadle::ops
