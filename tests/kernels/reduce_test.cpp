#include "ops/reduce.h"

#include <cmath>

#include "base/format.h"
#include "support/graphs.h"

namespace treadle::testing {
namespace {

TREADLE_DEVICE_SUITE(Reduce, GraphTest);

/// The middle axis is reduced.
const std::vector<Shape> shapes{{5, 77, 1},  {3, 384, 1}, {2, 9000, 1}, {3, 50, 37},
                                {1, 700, 3}, {300, 3, 1}, {4, 0, 2},    {1, 150, 136}};

std::vector<double> row_of(const std::vector<double>& x, const Shape& shape, int64_t outer, int64_t inner) {
  std::vector<double> row;
  for (int64_t i = 0; i < shape[1]; ++i) row.push_back(x[(outer * shape[1] + i) * shape[2] + inner]);
  return row;
}

TEST_P(Reduce, SumAndSoftmaxMatchFloat64) {
  std::mt19937 random(1);
  for (size_t i = 0; i < shapes.size(); ++i) {
    const Shape& shape = shapes[i];
    SCOPED_TRACE(formatted("{}", shape));
    const Tensor x = random_tensor(i % 3 == 1 ? DType::f16 : DType::f32, shape, random, 2);
    const std::vector<double> values = to_doubles(x);
    std::vector<double> sums;
    std::vector<double> logs(values.size());
    for (int64_t outer = 0; outer < shape[0]; ++outer) {
      for (int64_t inner = 0; inner < shape[2]; ++inner) {
        const std::vector<double> row = row_of(values, shape, outer, inner);
        double weights = 0;
        sums.push_back(0);
        for (const double value : row) {
          sums.back() += value;
          weights += std::exp(value);
        }
        for (int64_t j = 0; j < shape[1]; ++j)
          logs[(outer * shape[1] + j) * shape[2] + inner] = row[j] - std::log(weights);
      }
    }
    const double tolerance = x.dtype() == DType::f16 ? 1e-3 : 1e-4;
    const Sizes sizes = i % 2 == 0 ? Sizes::symbolic : Sizes::fixed;
    for_each_variant(
        "reduce", {x}, [](auto in) { return std::vector{ops::sum(in[0], {1})}; },
        [&](const auto& out) { EXPECT_TRUE(is_close(out[0], sums, tolerance)); }, {}, sizes);
    for_each_variant(
        "reduce", {x}, [](auto in) { return std::vector{ops::log_softmax(in[0], {1})}; },
        [&](const auto& out) { EXPECT_TRUE(is_close(out[0], logs, tolerance)); }, {}, sizes);
  }
}

}  // namespace
}  // namespace treadle::testing
