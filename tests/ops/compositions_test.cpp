#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/format.h"
#include "kernels/scatter/scatter.h"
#include "ops/math.h"
#include "ops/ordering.h"
#include "ops/random.h"
#include "support/graphs.h"

namespace treadle::ops {
namespace {

using Arguments = std::span<const Value>;
using testing::is_close;

TREADLE_DEVICE_SUITE(Compositions, testing::GraphTest);

TEST_P(Compositions, SortIsStableInEveryVariant) {
  std::mt19937 random(1);
  for (const int64_t length : {1, 37, 700}) {
    const Tensor keys = testing::random_tensor(DType::i32, {2, length}, random, 20);
    const std::vector<double> values = testing::to_doubles(keys);
    std::vector<double> expected(2 * length);
    for (const int64_t start : {int64_t{0}, length}) {
      const auto row = expected.begin() + start;
      std::iota(row, row + length, 0);
      std::stable_sort(row, row + length, [&](double a, double b) {
        return values[start + std::lround(a)] > values[start + std::lround(b)];
      });
    }
    for_each_variant(
        "sort", {keys}, [](Arguments x) { return std::vector{argsort(x[0], 1, true)}; },
        [&](const std::vector<Tensor>& y) { EXPECT_TRUE(is_close(y[0], expected, 0)); }, {}, Sizes::symbolic);
  }
}

TEST_P(Compositions, ScanCrossesChunks) {
  std::mt19937 random(2);
  for (const int64_t length : {0, 64, 65, 4500}) {
    const std::vector x{testing::random_tensor(DType::i32, {length, 2}, random, 100)};
    std::vector<double> expected = testing::to_doubles(x[0]);
    for (size_t i = 2; i < expected.size(); ++i) expected[i] += expected[i - 2];
    const auto function =
        make_function(x, [](Arguments a) { return std::vector{cumulative_sum(a[0], 0)}; }, {}, Sizes::symbolic);
    EXPECT_TRUE(is_close(function->run(x)[0], expected, 0));
  }
}

TEST_P(Compositions, TheLastScatteredRowWins) {
  const std::vector x{Tensor(std::vector{1, 2, 3}, {3, 1}), Tensor(std::vector{2, 0, 2}, {3}),
                      Tensor(std::vector{7, 8, 9}, {3, 1})};
  const auto function = make_function(
      x, [](Arguments a) { return std::vector{scatter_rows(a[0], a[1], a[2], kernels::Combine::replace)}; });
  EXPECT_TRUE(is_close(function->run(x)[0], {8, 2, 9}, 0));
}

TEST_P(Compositions, FunctionsKeepTheirRelativeAccuracy) {
  const std::vector<float> points{-1e30F, -89,   -3,   -0.9999F, -0.3F, -1e-6F, 0,    1e-20F,
                                  0.01F,  0.26F, 0.6F, 1.0001F,  2,     40,     1e12F};
  const std::vector x{Tensor(points, {std::ssize(points)})};
  const std::vector<std::pair<Value (*)(const Value&), double (*)(double)>> functions{
      {asin, std::asin},   {acos, std::acos},   {atan, std::atan},   {sinh, std::sinh},   {cosh, std::cosh},
      {asinh, std::asinh}, {acosh, std::acosh}, {atanh, std::atanh}, {log1p, std::log1p}, {expm1, std::expm1}};
  for (size_t f = 0; f < functions.size(); ++f) {
    const auto y = make_function(x, [&](Arguments a) { return std::vector{functions[f].first(a[0])}; })
                       ->run(x)[0]
                       .to_vector<float>();
    for (size_t i = 0; i < points.size(); ++i) {
      const auto expected = static_cast<float>(functions[f].second(points[i]));
      const bool close = y[i] == expected || std::abs(y[i] / expected - 1) < 2e-6;
      EXPECT_TRUE(std::isnan(expected) ? std::isnan(y[i]) : close)
          << formatted("function {} at {}: {}, not {}", f, points[i], y[i], expected);
    }
  }
}

TEST_P(Compositions, RemaindersAndIntegerPowersAreExact) {
  const std::vector x{Tensor(std::vector{1e20F, -7.5F, 1.0F}, {3}), Tensor(std::vector{3.0F, 2.0F, 0.0F}, {3}),
                      Tensor(std::vector{3, -1, 2, 7}, {4}), Tensor(std::vector{19, -3, -1, 0}, {4})};
  const auto y =
      make_function(x, [](Arguments a) { return std::vector{fmod(a[0], a[1]), integer_pow(a[2], a[3])}; })->run(x);
  EXPECT_TRUE(is_close(y[0], {std::fmod(1e20F, 3.0F), -1.5, NAN}, 0));
  EXPECT_TRUE(is_close(y[1], {1162261467, -1, 0, 1}, 0));
}

TEST_P(Compositions, RandomNumbersArePhiloxs) {
  constexpr int count = 4096;
  const auto y = make_function({}, [](Arguments) {
                   return std::vector{random_bits({1}, random_key(0), 0), random_bits({1}, random_key(0), 3),
                                      random_normal({count}, random_key(7))};
                 })->run({});
  // Random123's known answer for a counter and key of zero.
  EXPECT_TRUE(is_close(y[0], {0x6627e8d5}, 0));
  EXPECT_TRUE(is_close(y[1], {0x9b00dbd8}, 0));
  const std::vector<double> normal = testing::to_doubles(y[2]);
  EXPECT_NEAR(std::accumulate(normal.begin(), normal.end(), 0.0) / count, 0, 0.06);
  EXPECT_NEAR(std::inner_product(normal.begin(), normal.end(), normal.begin(), 0.0) / count, 1, 0.09);
}

}  // namespace
}  // namespace treadle::ops
