#include "ops/row_product.h"

#include <cmath>
#include <numeric>

#include "base/format.h"
#include "kernels/quantized/row_product.h"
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

  ops::Value gains_if_any() const { return is_normalized ? as_weight(gains) : ops::Value(); }

  std::vector<double> expected(const std::vector<double>& gates, const std::vector<double>& ups) const {
    std::vector<double> x = to_doubles(row);
    double squares = 0;
    for (const double element : x) squares += element * element;
    const auto gain = to_doubles(gains);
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
  for (RowCase test : {RowCase{bf16, 576, 1061, false, true},
                       {f16, 72, 531, true, true},
                       {f32, 2052, 7, false, false},
                       {bf16, 4104, 3, true, false}}) {
    SCOPED_TRACE(formatted("{} {}x{}", test.dtype, test.depth, test.n));
    const auto random_matrix = [&] {
      return random_tensor(test.dtype, {test.n, test.depth}, test.random, 3 / std::sqrt(test.depth));
    };
    const Tensor first = random_matrix(), second = random_matrix();
    const auto tracer = [&](std::span<const ops::Value> in) {
      std::vector matrices{ops::swap_axes(as_weight(first), 0, 1)};
      if (test.is_gated) matrices.push_back(ops::swap_axes(as_weight(second), 0, 1));
      return std::vector{ops::row_product(in[0], matrices, test.gains_if_any(), test.epsilon)};
    };
    EXPECT_TRUE(is_close(make_function({test.row}, tracer)->run({&test.row, 1})[0],
                         test.expected(to_doubles(first), to_doubles(second)), 1e-5));
  }
}

/// Random codes for a matrix of `test`, and the numbers that they stand for.
struct CodedMatrix {
  CodedMatrix(RowCase& test, int64_t block) {
    const int values = 1 << bit_width(test.dtype);
    const int64_t blocks = (test.depth + block - 1) / block;
    const Tensor scales = random_tensor(DType::f32, {test.n, blocks}, test.random, 6 / std::sqrt(test.depth) / values);
    const Tensor shifts = random_tensor(DType::f32, {test.n, blocks}, test.random);
    const auto scale = to_doubles(scales), shift = to_doubles(shifts);
    std::vector<float> zeros;
    for (const double each : shift) zeros.push_back(static_cast<float>(values / 2.0 + each));
    std::vector<uint8_t> codes;
    for (int64_t at = 0; at < test.n * test.depth; ++at) {
      const int64_t shared = at / test.depth * blocks + at % test.depth / block;
      codes.push_back(test.random() % values);
      numbers.push_back((codes.back() - double{zeros[shared]}) * scale[shared]);
    }
    tensors = {Tensor(codes, {test.n, test.depth}), scales, Tensor(zeros, {test.n, blocks})};
  }

  ops::Quantized transposed(DType format, int64_t block) const {
    return ops::transpose({as_weight(tensors[0]), format, as_weight(tensors[1]), as_weight(tensors[2]), {1, block}},
                          {1, 0});
  }

  std::vector<Tensor> tensors;
  std::vector<double> numbers;
};

TEST_P(RowProducts, OfCodesMatchFloat64) {
  constexpr int64_t block = 64;
  if (!kernels::has_quantized_row_product(4, 4200, 1, 1, capabilities()))
    GTEST_SKIP() << "the device has no such kernel";
  using enum DType;
  for (RowCase test : {RowCase{u4, 576, 37, true, true}, {u8, 72, 16, false, true}, {u4, 4200, 19, false, false}}) {
    SCOPED_TRACE(formatted("{} {}x{}", test.dtype, test.depth, test.n));
    const CodedMatrix first(test, block), second(test, block);
    const auto tracer = [&](std::span<const ops::Value> in) {
      std::vector matrices{first.transposed(test.dtype, block)};
      if (test.is_gated) matrices.push_back(second.transposed(test.dtype, block));
      return std::vector{ops::row_product(in[0], matrices, test.gains_if_any(), test.epsilon)};
    };
    EXPECT_TRUE(is_close(make_function({test.row}, tracer)->run({&test.row, 1})[0],
                         test.expected(first.numbers, second.numbers), 2e-5));
  }
}

}  // namespace
}  // namespace treadle::testing
