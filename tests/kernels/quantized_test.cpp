#include <cmath>
#include <numeric>

#include "base/format.h"
#include "base/processor.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/quantized_products.h"
#include "support/graphs.h"

namespace treadle::testing {
namespace {

TREADLE_DEVICE_SUITE(QuantizedProducts, GraphTest);

Tensor random_codes(const Shape& shape, int bits, std::mt19937& random) {
  std::vector<uint8_t> codes(std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies()));
  for (uint8_t& code : codes) code = random() % (1 << bits);
  return {codes, shape};
}

ops::Value constant_of(const Tensor& tensor) {
  return ops::constant(tensor.dtype(), {tensor.shape().begin(), tensor.shape().end()},
                       SharedBytes::adopt(std::string(static_cast<const char*>(tensor.data()), tensor.bytes())));
}

/// a[m, k] times weights[k, n], and the same in float64.
struct PackedProduct {
  enum class Offset : uint8_t { middle, zeros, table };

  DType dtype;
  int64_t m, k, n;
  DType format;
  int64_t block;
  Offset offset;

  std::mt19937 random{static_cast<uint32_t>(m * k * n)};
  int bits = bit_width(format);
  Shape blocks{(k + block - 1) / block, n};
  Tensor a = random_tensor(dtype, {m, k}, random);
  Tensor codes = random_codes({k, n}, bits, random);
  Tensor scales = random_tensor(dtype, blocks, random, offset == Offset::table ? 0.5 : 1.0 / (1 << bits));
  Tensor zeros = random_codes(blocks, bits, random);
  Tensor table = random_tensor(DType::f32, {1 << bits}, random);

  ops::Quantized weights() const {
    const ops::Value zero = offset == Offset::zeros    ? constant_of(zeros)
                            : offset == Offset::middle ? ops::scalar(DType::i32, 1 << (bits - 1))
                                                       : ops::Value();
    ops::Quantized coded = ops::quantized(constant_of(codes), format, constant_of(scales), zero, 0, block);
    if (offset == Offset::table) coded.table = constant_of(table);
    return coded;
  }

  graph::Function::Tracer tracer() const {
    return
        [this](std::span<const ops::Value> in) { return std::vector{ops::maximum(ops::matmul(in[0], weights()), -1)}; };
  }

  std::vector<double> expected() const {
    const auto left = to_doubles(a), code = to_doubles(codes), scale = to_doubles(scales), zero = to_doubles(zeros),
               entry = to_doubles(table);
    std::vector<double> sums(m * n);
    for (int64_t at = 0; at < k * n; ++at) {
      const int64_t shared = at / n / block * n + at % n;
      const double unscaled = offset == Offset::table   ? entry[static_cast<size_t>(code[at])]
                              : offset == Offset::zeros ? code[at] - zero[shared]
                                                        : code[at] - (1 << (bits - 1));
      for (int64_t row = 0; row < m; ++row) sums[row * n + at % n] += left[row * k + at / n] * unscaled * scale[shared];
    }
    for (double& sum : sums) sum = std::max(sum, -1.0);
    return sums;
  }

  /// Matrix units round each weight to the activations' type.
  double tolerance() const { return dtype == DType::f32 ? 2e-5 : dtype == DType::f16 ? 4e-3 : 3e-2; }
  std::string label() const { return formatted("{} {}x{}x{}, {} in blocks of {}", dtype, m, k, n, format, block); }
};

std::vector<PackedProduct> packed_products() {
  using enum DType;
  using enum PackedProduct::Offset;
  return {{f32, 3, 150, 21, u4, 32, zeros}, {f16, 1, 576, 80, u4, 32, middle},  {f16, 37, 160, 40, u4, 16, zeros},
          {f32, 1, 75, 49, u8, 75, zeros},  {f32, 20, 300, 70, u8, 96, middle}, {bf16, 2, 96, 16, u2, 48, zeros},
          {f32, 1, 64, 33, u4, 64, table},  {f32, 18, 40, 9, u8, 8, table},     {f32, 70, 176, 130, u2, 16, zeros}};
}

TEST_P(QuantizedProducts, PackedWeightsMatchFloat64) {
  for (const PackedProduct& product : packed_products()) {
    SCOPED_TRACE(product.label());
    for_each_variant(
        "quantized", {product.a}, product.tracer(),
        [&](const auto& out) { EXPECT_TRUE(is_close(out[0], product.expected(), product.tolerance())); }, {},
        product.m > 1 ? Sizes::symbolic : Sizes::fixed);
    if (device_name() != "cpu" && !is_full_run() && (capabilities().slow_compiler || product.m > 32)) break;
  }
}

TEST_P(QuantizedProducts, Float32ActivationsKeepEveryBit) {
  if (capabilities().slow_compiler && !is_full_run()) GTEST_SKIP() << "only NVIDIA's matrix units cut them up";
  using Limits = std::numeric_limits<float>;
  const std::vector<float> values{1 + Limits::epsilon(), -1.9999999F, 0.1F, Limits::max(), 3e-30F, -Limits::infinity()};
  constexpr int64_t depth = 32;
  std::vector<float> rows(values.size() * depth);
  for (size_t row = 0; row < values.size(); ++row) rows[row * depth + row * 5] = values[row];
  const Tensor a(rows, {std::ssize(values), depth});
  const auto times_ones = [](std::span<const ops::Value> in) {
    const ops::Value codes = constant_of(Tensor(std::vector<uint8_t>(depth, 1), {depth, 1}));
    return std::vector{ops::matmul(in[0], ops::quantized(codes, DType::u4, ops::scalar(DType::f32, 1), {}, 0))};
  };
  for_each_variant("quantized", {a}, times_ones,
                   [&](const std::vector<Tensor>& out) { EXPECT_EQ(out[0].to_vector<float>(), values); });
}

TEST_P(QuantizedProducts, Float16PrecisionRoundsTheActivations) {
  if (capabilities().slow_compiler && !is_full_run()) GTEST_SKIP() << "the rewrite is the same on every device";
  const PackedProduct product{DType::f32, 20, 64, 16, DType::u4, 32, PackedProduct::Offset::middle};
  const Tensor y = make_function({product.a}, product.tracer(), {.float16 = true})->run({&product.a, 1})[0];
  EXPECT_EQ(y.dtype(), DType::f32);
  EXPECT_TRUE(is_close(y, product.expected(), 4e-3));
  EXPECT_FALSE(is_close(y, product.expected(), product.tolerance()));
}

TEST_P(QuantizedProducts, SiblingsBecomeOneProduct) {
  if (capabilities().matrix_shapes.empty()) GTEST_SKIP() << "siblings stay apart without matrix units";
  const PackedProduct first{DType::f32, 20, 64, 16, DType::u4, 32, PackedProduct::Offset::zeros};
  PackedProduct second{DType::f32, 20, 64, 24, DType::u4, 32, PackedProduct::Offset::zeros};
  second.a = first.a;
  const auto function = make_function({first.a}, [&](std::span<const ops::Value> in) {
    const auto layer = [&](const PackedProduct& product) {
      const ops::Value bias = constant_of(Tensor(std::vector<float>(product.n, 3), {product.n}));
      return ops::maximum(ops::operator-(ops::operator+(ops::matmul(in[0], product.weights()), bias), 3), -1);
    };
    return std::vector{layer(first), layer(second)};
  });
  const std::vector<Tensor> outputs = function->run({&first.a, 1});
  EXPECT_TRUE(is_close(outputs[0], first.expected(), first.tolerance()));
  EXPECT_TRUE(is_close(outputs[1], second.expected(), second.tolerance()));
  const auto& steps = function->plan_for(std::vector<Shape>{first.a.shape()})->plan->steps;
  EXPECT_EQ(std::ranges::count_if(steps, [](const auto& step) { return !step.choices.empty(); }), 1);
}

TEST_P(QuantizedProducts, SiblingsMayDifferInTheTypeOfTheirZeroPoints) {
  if (capabilities().matrix_shapes.empty()) GTEST_SKIP() << "siblings stay apart without matrix units";
  const PackedProduct product{DType::f32, 12, 64, 16, DType::u4, 32, PackedProduct::Offset::zeros};
  const auto function = make_function({product.a}, [&](std::span<const ops::Value> in) {
    const auto layer = [&](DType dtype) {
      ops::Quantized weights = product.weights();
      weights.zero = ops::cast(weights.zero, dtype);
      const ops::Value bias = constant_of(Tensor(std::vector<float>(product.n), {product.n}));
      return ops::maximum(ops::operator+(ops::matmul(in[0], weights), bias), -1);
    };
    return std::vector{layer(DType::u8), layer(DType::f32)};
  });
  for (const Tensor& y : function->run({&product.a, 1}))
    EXPECT_TRUE(is_close(y, product.expected(), product.tolerance()));
}

/// Bytes, less zero points for the rows and the columns.
struct ByteProduct {
  int64_t m, k, n;
  bool is_constant;

  std::mt19937 random{static_cast<uint32_t>(m * k * n)};
  std::vector<Tensor> arguments{random_codes({m, k}, 8, random), random_codes({m, 1}, 8, random),
                                random_codes({k, n}, 8, random), random_codes({n}, 8, random)};

  graph::Function::Tracer tracer() const {
    return [this](std::span<const ops::Value> in) {
      return std::vector{ops::integer_matmul({in[0], in[1]}, {is_constant ? constant_of(arguments[2]) : in[2], in[3]})};
    };
  }

  std::vector<double> expected() const {
    const auto a = to_doubles(arguments[0]), a_zero = to_doubles(arguments[1]), b = to_doubles(arguments[2]),
               b_zero = to_doubles(arguments[3]);
    std::vector<double> sums(m * n);
    for (int64_t at = 0; at < m * n; ++at) {
      for (int64_t i = 0; i < k; ++i)
        sums[at] += (a[at / n * k + i] - a_zero[at / n]) * (b[i * n + at % n] - b_zero[at % n]);
    }
    return sums;
  }
};

TEST_P(QuantizedProducts, BytesMultiplyExactly) {
  // The last one's sums have more bits than a float32.
  for (const ByteProduct& product :
       {ByteProduct{19, 77, 35, true}, ByteProduct{33, 48, 32, false}, ByteProduct{7, 6001, 5, true}}) {
    SCOPED_TRACE(formatted("{}x{}x{}", product.m, product.k, product.n));
    for_each_variant("matmul", product.arguments, product.tracer(),
                     [&](const auto& out) { EXPECT_TRUE(is_close(out[0], product.expected(), 0)); });
    if (device_name() != "cpu" && !is_full_run()) break;
  }
}

/// Random 8-bit floats under 4, subnormal ones among them.
struct Float8Matrix {
  std::vector<uint8_t> bytes;
  std::vector<double> values;

  Float8Matrix(int64_t elements, DType format, std::mt19937& random) : bytes(elements) {
    const int mantissa_bits = format == DType::f8e4m3fn || format == DType::f8e4m3fnuz ? 3 : 2;
    const int bias = (1 << (6 - mantissa_bits)) - (format == DType::f8e4m3fn || format == DType::f8e5m2 ? 1 : 0);
    for (uint8_t& byte : bytes) {
      const int magnitude = static_cast<int>(random() % ((bias + 2) << mantissa_bits));
      const int exponent = magnitude >> mantissa_bits;
      const double significand = std::ldexp(magnitude % (1 << mantissa_bits), -mantissa_bits) + (exponent > 0 ? 1 : 0);
      const bool is_negative = magnitude > 0 && random() % 2 == 0;
      byte = magnitude | (is_negative ? 0x80 : 0);
      values.push_back(std::ldexp(is_negative ? -significand : significand, std::max(exponent, 1) - bias));
    }
  }
};

TEST_P(QuantizedProducts, EightBitFloatsMatchFloat64) {
  using enum DType;
  constexpr int64_t m = 150, k = 300, n = 72;
  std::mt19937 random(3);
  for (const auto& [a_format, b_format, tf32] :
       {std::tuple(f8e5m2, f8e4m3fn, true), {f8e4m3fn, f8e4m3fn, false}, {f8e4m3fnuz, f8e5m2fnuz, true}}) {
    SCOPED_TRACE(formatted("{} by {}", a_format, b_format));
    const Float8Matrix left(m * k, a_format, random), right(k * n, b_format, random);
    const Tensor a(left.bytes, {m, k}), b(right.bytes, {k, n});
    const Tensor row_scales = random_tensor(f32, {m}, random, 0.25), column_scales = random_tensor(f32, {n}, random);
    const auto by_row = to_doubles(row_scales), by_column = to_doubles(column_scales);
    std::vector<double> expected(m * n);
    for (int64_t at = 0; at < m * n; ++at) {
      for (int64_t i = 0; i < k; ++i) expected[at] += left.values[at / n * k + i] * right.values[i * n + at % n];
      expected[at] *= by_row[at / n] * by_column[at % n];
    }
    const auto tracer = [&](std::span<const ops::Value> in) {
      return std::vector{ops::matmul(ops::quantized(in[0], a_format, in[1], {}, 0),
                                     ops::quantized(constant_of(b), b_format, constant_of(column_scales), {}, 1))};
    };
    const graph::Options options{.kernels = {.tf32 = tf32}};
    const auto function = make_function({a, row_scales}, tracer, options);
    const auto& steps = function->plan_for(std::vector{a.shape(), row_scales.shape()})->plan->steps;
    EXPECT_EQ(steps.back().choices.at(0).variant == "wgmma_f8", a_format == f8e5m2 && capabilities().warpgroup_mma);
    for_each_variant(
        "matmul", {a, row_scales}, tracer,
        [&](const auto& out) { EXPECT_TRUE(is_close(out[0], expected, tf32 ? 8e-3 : 2e-5)); }, options);
    if (device_name() != "cpu" && !is_full_run() && !device_name().starts_with("cuda")) break;
  }
}

TEST(QuantizedRoutines, AreRightInEveryInstructionSet) {
  for (const InstructionSet set : {InstructionSet::baseline, InstructionSet::avx2, InstructionSet::avx512}) {
    if (set > best_instruction_set()) break;
    const auto run = [&](const std::vector<Tensor>& arguments, const graph::Function::Tracer& tracer) {
      std::vector<graph::Parameter> parameters;
      for (const Tensor& argument : arguments)
        parameters.push_back({"x", argument.dtype(), {{argument.shape().begin(), argument.shape().end()}}});
      return graph::Function(Device(formatted("cpu,isa={}", set)), parameters, tracer).run(arguments)[0];
    };
    for (const PackedProduct& product : packed_products())
      EXPECT_TRUE(is_close(run({product.a}, product.tracer()), product.expected(), product.tolerance()))
          << product.label();
    const ByteProduct bytes{19, 601, 70, true};
    EXPECT_TRUE(is_close(run(bytes.arguments, bytes.tracer()), bytes.expected(), 0));
  }
}

}  // namespace
}  // namespace treadle::testing
