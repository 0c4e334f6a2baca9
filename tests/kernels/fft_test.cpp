#include "ops/fft.h"

#include <cmath>
#include <complex>
#include <numbers>

#include "base/format.h"
#include "kernels/fft/fft.h"
#include "ops/elementwise.h"
#include "ops/views.h"
#include "support/graphs.h"

namespace treadle::testing {
namespace {

using kernels::FftKind;
using ops::operator*;
using ops::operator+;
using ops::operator-;
using WideComplex = std::complex<long double>;

/// Transforms the middle axis.
struct FftCase {
  FftKind kind;
  int64_t outer;
  int64_t length;
  int64_t inner = 1;
  DType dtype = DType::f32;

  Shape input_shape() const {
    if (kind == FftKind::real_to_half) return {outer, length, inner};
    return {outer, kind == FftKind::half_to_real ? length / 2 + 1 : length, inner, 2};
  }

  std::vector<ops::Value> trace(std::span<const ops::Value> in) const {
    if (kind == FftKind::real_to_half) return {interleave(ops::real_fft(in[0], 1, length))};
    const ops::Parts x = ops::deinterleave(in[0]);
    if (kind == FftKind::half_to_real) return {inverse_real_fft(x, 1, length, 1)};
    return {interleave(kind == FftKind::inverse ? inverse_fft(x, 1, length, 1) : fft(x, 1, length))};
  }

  WideComplex point(const std::vector<double>& x, int64_t line, int64_t index) const {
    const bool is_half = kind == FftKind::half_to_real;
    const int64_t stored = is_half ? std::min(index, length - index) : index;
    const int64_t at = (line / inner * (is_half ? length / 2 + 1 : length) + stored) * inner + line % inner;
    if (kind == FftKind::real_to_half) return x[at];
    return {x[2 * at], stored == index ? x[2 * at + 1] : -x[2 * at + 1]};
  }

  /// The error's norm over the result's, against the defining sum in extended precision. Long lines are sampled.
  double error(const std::vector<double>& x, const std::vector<double>& y) const {
    const bool inverse = kind == FftKind::inverse || kind == FftKind::half_to_real;
    const int64_t bins = kind == FftKind::real_to_half ? length / 2 + 1 : length;
    std::vector<WideComplex> roots;
    for (int64_t i = 0; i < length; ++i)
      roots.push_back(std::polar(1.0L, (inverse ? 2 : -2) * std::numbers::pi_v<long double> * i / length));
    long double wrong = 0;
    long double whole = 0;
    for (int64_t at = 0; at < outer * bins * inner; at += length > 400 ? (outer * bins * inner / 40) | 1 : 1) {
      const int64_t line = at / (bins * inner) * inner + at % inner;
      WideComplex sum = 0;
      for (int64_t i = 0; i < length; ++i) sum += point(x, line, i) * roots[i * (at / inner % bins) % length];
      const bool is_real = kind == FftKind::half_to_real;
      if (is_real) sum = sum.real();
      wrong += std::norm(sum - (is_real ? WideComplex(y.at(at)) : WideComplex(y.at(2 * at), y.at(2 * at + 1))));
      whole += std::norm(sum);
    }
    return static_cast<double>(std::sqrt(wrong / whole));
  }

  /// As docs/fft.md states it.
  double bound() const { return (dtype == DType::f64 ? 0x1p-53 : 0x1p-24) * (2 + std::log2(length)); }
};

class FftTest : public GraphTest {
 protected:
  void check(const FftCase& test, bool every_variant, Sizes sizes = Sizes::fixed) {
    if (test.dtype == DType::f64 && !capabilities().float64) return;
    SCOPED_TRACE(formatted("kind {} of {} {}", static_cast<int>(test.kind), test.dtype, test.input_shape()));
    const Tensor x = random_tensor(test.dtype, test.input_shape(), random_);
    const auto tracer = [&](auto in) { return test.trace(in); };
    const auto compare = [&](const std::vector<Tensor>& out) {
      EXPECT_LE(test.error(to_doubles(x), to_doubles(out[0])), test.bound());
    };
    if (every_variant) return for_each_variant("fft", {x}, tracer, compare, {}, sizes);
    compare(make_function({x}, tracer)->run(std::vector{x}));
  }

  /// Interpreters and software rasterisers take a sample of the cases.
  bool is_quick() const { return !capabilities().slow_compiler && device_name().find("check") == std::string::npos; }

  std::mt19937 random_{1};
};

TREADLE_DEVICE_SUITE(Fft, FftTest);

TEST_P(Fft, EveryLengthTo300MatchesTheDefinition) {
  if (capabilities().slow_compiler) GTEST_SKIP() << "too slow to compile";
  const int step = is_quick() && is_full_run() ? 1 : capabilities().simd_loops ? 7 : 43;
  for (int length = 1; length <= 300; length += step) {
    for (int kind = 0; kind < 4; ++kind) {
      // A pair of neighbouring lengths, odd and even, shares a kind.
      if (kind != length / 2 % 4 && !(is_full_run() && capabilities().simd_loops)) continue;
      check({static_cast<FftKind>(kind), 3, length, 1, length % 5 == 3 ? DType::f64 : DType::f32}, false);
    }
  }
}

TEST_P(Fft, EveryVariantMatchesTheDefinition) {
  if (capabilities().slow_compiler && !is_full_run()) GTEST_SKIP() << "the self-test takes each variant";
  const std::vector<FftCase> cases{{FftKind::real_to_half, 5, 12},
                                   {FftKind::forward, 2, 37, 3},
                                   {FftKind::half_to_real, 2, 64, 5},
                                   {FftKind::inverse, 3, 1024},
                                   {FftKind::real_to_half, 3, 2 * 53, 2, DType::f64},
                                   {FftKind::half_to_real, 70, 9},
                                   {FftKind::forward, 2, 360, 18},
                                   {FftKind::real_to_half, 2, 45, 1, DType::f64}};
  const size_t count = capabilities().slow_compiler ? 2 : is_quick() || is_full_run() ? cases.size() : 4;
  for (size_t i = 0; i < count; ++i) check(cases[i], true, i % 2 == 0 ? Sizes::symbolic : Sizes::fixed);
}

TEST_P(Fft, LongLinesAndLargePrimesMatchTheDefinition) {
  if (capabilities().slow_compiler) GTEST_SKIP() << "too slow to compile";
  if (!is_quick() && !is_full_run()) return check({FftKind::forward, 1, 1009}, false);
  for (const int64_t length : {1009, 4096, 10007, 16384}) check({FftKind::forward, 2, length}, false);
  if (!is_quick()) return;
  check({FftKind::forward, 40, 16384}, false);
  check({FftKind::inverse, 1, 4096, 8}, false);
  check({FftKind::real_to_half, 1, 44100}, false);
  check({FftKind::half_to_real, 1, 2 * 65537, 1, DType::f64}, false);
  if (is_full_run()) check({FftKind::forward, 1, 1000003}, false);
  if (is_full_run()) check({FftKind::inverse, 1, 1 << 22}, false);
}

TEST_P(Fft, WorkThatMixesThePartsFusesIntoBothEnds) {
  const std::vector<Tensor> inputs{random_tensor(DType::f32, {3, 6}, random_), random_tensor(DType::f32, {6}, random_)};
  const auto function = make_function(inputs, [](auto in) {
    const auto [real, imaginary] = ops::real_fft(in[0] * in[1], 1, 8);
    return std::vector{real * real + imaginary * imaginary, ops::interleave({-imaginary, real})};
  });
  EXPECT_EQ(function->plan_for_arguments(inputs)->plan->launches.size(), 1);

  const std::vector<double> x = to_doubles(inputs[0]);
  const std::vector<double> window = to_doubles(inputs[1]);
  std::vector<double> power;
  std::vector<double> turned;
  for (int at = 0; at < 3 * 5; ++at) {
    std::complex<double> sum = 0;
    for (int i = 0; i < 6; ++i)
      sum += x[at / 5 * 6 + i] * window[i] * std::polar(1.0, -std::numbers::pi / 4 * i * (at % 5));
    power.push_back(std::norm(sum));
    turned.insert(turned.end(), {-sum.imag(), sum.real()});
  }
  const std::vector<Tensor> out = function->run(inputs);
  EXPECT_TRUE(is_close(out[0], power, 1e-6));
  EXPECT_TRUE(is_close(out[1], turned, 1e-6));
}

TEST_P(Fft, ANanSpoilsOnlyItsOwnLine) {
  const std::vector<float> points{1, NAN, 3, 4, 1, 2, 3, 4};
  const std::vector inputs{Tensor::from_bytes(DType::f32, {2, 4}, points.data(), sizeof(float) * points.size())};
  const auto function = make_function(inputs, [](auto in) { return std::vector{ops::real_fft(in[0], 1, 4).real}; });
  EXPECT_TRUE(is_close(function->run(inputs)[0], {NAN, NAN, NAN, 10, -2, -2}, 0));
}

}  // namespace
}  // namespace treadle::testing
