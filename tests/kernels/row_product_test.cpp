#include "ops/row_product.h"

#include <cmath>
#include <numeric>

#include "base/format.h"
#include "kernels/matmul/row_product.h"
#include "ops/create.h"
#include "ops/views.h"
#include "support/graphs.h"

namespace treadle::testing {
namespace {

ops::Value as_weight(const Tensor& tensor) {
  return ops::constant(tensor.dtype(), {tensor.shape().begin(), tensor.shape().end()},
                       SharedBytes::adopt(std::string(static_cast<const char*>(tensor.data()), tensor.bytes())));
}

struct RowCase {
  static constexpr double epsilon = 0.25;

  DType dtype;
  int64_t depth;
  int64_t n;
  bool is_gated;
  bool is_normalized;

  std::mt19937 random{static_cast<uint32_t>(depth * n)};
  Tensor row = random_tensor(DType::f32, {1, depth}, random);
  Tensor gains = random_tensor(DType::f32, {depth}, random);
  Tensor first = random_tensor(dtype, {n, depth}, random, 3 / std::sqrt(depth));
  Tensor second = random_tensor(dtype, {n, depth}, random, 3 / std::sqrt(depth));

  std::vector<double> expected() const {
    std::vector<double> x = to_doubles(row);
    double squares = 0;
    for (const double element : x) squares += element * element;
    const auto gain = to_doubles(gains), gates = to_doubles(first), ups = to_doubles(second);
    for (int64_t i = 0; is_normalized && i < depth; ++i) x[i] *= gain[i] / std::sqrt(squares / depth + epsilon);
    std::vector<double> results;
    for (int64_t column = 0; column < n; ++column) {
      const double gate = std::inner_product(x.begin(), x.end(), gates.begin() + column * depth, 0.0);
      const double up = std::inner_product(x.begin(), x.end(), ups.begin() + column * depth, 0.0);
      results.push_back(is_gated ? gate / (1 + std::exp(-gate)) * up : gate);
    }
    return results;
  }
};

TREADLE_DEVICE_SUITE(RowProducts, GraphTest);

TEST_P(RowProducts, MatchFloat64) {
  if (!kernels::has_row_product(DType::f32, 64, 1, capabilities())) GTEST_SKIP() << "the device has no such kernel";
  using enum DType;
  for (const RowCase& test : {RowCase{bf16, 576, 1061, false, true},
                              {f16, 72, 531, true, true},
                              {f32, 2052, 7, false, false},
                              {bf16, 4104, 3, true, false}}) {
    SCOPED_TRACE(formatted("{} {}x{}", test.dtype, test.depth, test.n));
    const auto tracer = [&](std::span<const ops::Value> in) {
      std::vector matrices{ops::swap_axes(as_weight(test.first), 0, 1)};
      if (test.is_gated) matrices.push_back(ops::swap_axes(as_weight(test.second), 0, 1));
      return std::vector{
          ops::row_product(in[0], matrices, test.is_normalized ? as_weight(test.gains) : ops::Value(), test.epsilon)};
    };
    EXPECT_TRUE(is_close(make_function({test.row}, tracer)->run({&test.row, 1})[0], test.expected(), 1e-5));
  }
}

}  // namespace
}  // namespace treadle::testing
