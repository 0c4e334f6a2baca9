#include <cmath>
#include <numeric>

#include "base/format.h"
#include "kernels/reduce/reduce.h"
#include "ops/elementwise.h"
#include "ops/ordering.h"
#include "ops/selection.h"
#include "ops/views.h"
#include "support/graphs.h"

namespace treadle::testing {
namespace {

using kernels::Reducer;
using ops::operator>;

TREADLE_DEVICE_SUITE(Scan, GraphTest);
TREADLE_DEVICE_SUITE(Selection, GraphTest);

/// Along the middle axis, starting afresh where `restarts` says so.
std::vector<double> running(std::vector<double> x, const Shape& shape, Reducer reducer, bool (*restarts)(double)) {
  for (size_t at = 0; at < x.size(); ++at) {
    if (at / shape[2] % shape[1] == 0 || restarts(x[at])) continue;
    x[at] = reducer == Reducer::sum ? x[at - shape[2]] + x[at] : std::max(x[at - shape[2]], x[at]);
  }
  return x;
}

TEST_P(Scan, EveryVariantMatchesFloat64) {
  if (capabilities().slow_compiler && !is_full_run()) GTEST_SKIP() << "the self-test takes each variant";
  struct Case {
    Shape shape;
    DType dtype;
    Reducer reducer = Reducer::sum;
    bool is_segmented = false;
  };
  const std::vector<Case> cases{{{2, 2501, 1}, DType::i32, Reducer::sum, true},
                                {{1, 9001, 1}, DType::f32},
                                {{37, 12, 1}, DType::f32, Reducer::max},
                                {{2, 300, 3}, DType::i64},
                                {{3, 0, 2}, DType::f32}};
  std::mt19937 random(1);
  for (size_t i = 0; i < (capabilities().slow_compiler ? 2 : cases.size()); ++i) {
    const Case& test = cases[i];
    SCOPED_TRACE(formatted("{} {}", test.dtype, test.shape));
    const Tensor x = random_tensor(test.dtype, test.shape, random, is_float(test.dtype) ? 1 : 1000);
    const auto restarts = test.is_segmented ? [](double value) { return value > 996; } : +[](double) { return false; };
    const std::vector<double> expected = running(to_doubles(x), test.shape, test.reducer, restarts);
    for_each_variant(
        "scan", {x},
        [&](auto in) {
          return std::vector{ops::scan(in[0], 1, test.reducer, test.is_segmented ? in[0] > 996 : ops::Value())};
        },
        [&](const auto& out) { EXPECT_TRUE(is_close(out[0], expected, is_float(test.dtype) ? 5e-5 : 0)); }, {},
        i % 2 == 0 ? Sizes::symbolic : Sizes::fixed);
  }
}

TEST_P(Scan, FloatsHaveTheSameBitsInEveryRun) {
  if (!capabilities().forward_progress || capabilities().compute_units < 16)
    GTEST_SKIP() << "needs workgroups that race";
  std::mt19937 random(1);
  const std::vector inputs{random_tensor(DType::f32, {1, 20'000'001, 1}, random)};
  const auto function = make_function(inputs, [](auto in) { return std::vector{ops::cumulative_sum(in[0], 1)}; });
  const std::vector<double> first = to_doubles(function->run(inputs)[0]);
  std::vector<double> exact = to_doubles(inputs[0]);
  std::partial_sum(exact.begin(), exact.end(), exact.begin());
  // The sums wander some thousands from zero, where float32 has steps of 2^-12.
  for (size_t i = 0; i < exact.size(); i += 101) ASSERT_NEAR(first[i], exact[i], 0x1p-8) << i;
  for (int run = 0; run < 3; ++run) EXPECT_TRUE(is_close(function->run(inputs)[0], first, 0));
}

TEST_P(Selection, CompressAndPartitionKeepTheOrder) {
  if (capabilities().slow_compiler && !is_full_run()) GTEST_SKIP() << "too slow to compile";
  std::mt19937 random(1);
  const Tensor x = random_tensor(DType::f32, {1500}, random);
  std::vector<double> parted = to_doubles(x);
  const auto others = std::ranges::stable_partition(parted, [](double value) { return value > 0.25; }).begin();
  const std::vector<double> chosen(parted.begin(), others);
  for_each_variant(
      "scan", {x},
      [&](auto in) {
        return std::vector{ops::compress(in[0], in[0] > 0.25, chosen.size()),
                           ops::stable_partition(in[0], in[0] > 0.25)};
      },
      [&](const auto& out) {
        EXPECT_TRUE(is_close(out[0], chosen, 0));
        EXPECT_TRUE(is_close(out[1], parted, 0));
      });
}

TEST_P(Selection, OnePassGivesTheElementsAndTheirNumber) {
  if (capabilities().slow_compiler && !is_full_run()) GTEST_SKIP() << "too slow to compile";
  std::mt19937 random(1);
  for (const auto& [length, dtype, least] :
       {std::tuple{17001, DType::f32, -20}, {16400, DType::i64, 97}, {300, DType::i8, 0}}) {
    const std::vector inputs{random_tensor(dtype, {length}, random, 100)};
    std::vector<double> chosen = to_doubles(inputs[0]);
    std::erase_if(chosen, [bound = least](double value) { return value <= bound; });
    const auto tracer = [&, bound = least](auto in) {
      const std::vector<ops::Value> found = ops::compress_and_count(in[0], in[0] > bound);
      return std::vector{ops::slice(found[0], 0, 0, chosen.size()), found[1],
                         ops::compress(in[0], in[0] > bound, chosen.size())};
    };
    const std::vector<Tensor> out = make_function(inputs, tracer)->run(inputs);
    EXPECT_TRUE(is_close(out[0], chosen, 0));
    EXPECT_TRUE(is_close(out[1], {static_cast<double>(chosen.size())}, 0));
    EXPECT_TRUE(is_close(out[2], chosen, 0));
  }
}

TEST_P(Selection, BincountPassesOverWhatIsOutOfRange) {
  if (capabilities().slow_compiler && !is_full_run()) GTEST_SKIP() << "the self-test takes each variant";
  std::mt19937 random(1);
  for (const auto& [length, dtype] : {std::pair{5001, DType::i64}, {0, DType::i32}, {300, DType::i8}}) {
    const Tensor x = random_tensor(dtype, {length}, random, 100);
    std::vector<double> counts(70);
    for (const double value : to_doubles(x)) {
      if (value >= 0 && value < 70) ++counts[static_cast<size_t>(value)];
    }
    for_each_variant(
        "histogram", {x}, [](auto in) { return std::vector{ops::bincount(in[0], 70)}; },
        [&](const auto& out) { EXPECT_TRUE(is_close(out[0], counts, 0)); });
  }
}

TEST_P(Selection, SegmentsOfAnyLengthAreReduced) {
  std::mt19937 random(1);
  const std::vector<int32_t> offsets{3, 3, 4, 1200, 1230, 1300};
  const std::vector inputs{random_tensor(DType::i32, {1300}, random, 1000),
                           Tensor::from_bytes(DType::i32, {6}, offsets.data(), sizeof(int32_t) * offsets.size())};
  const std::vector<double> x = to_doubles(inputs[0]);
  std::vector<double> sums;
  for (size_t i = 0; i < 5; ++i)
    sums.push_back(std::accumulate(x.begin() + offsets[i], x.begin() + offsets[i + 1], 0.0));
  for_each_variant(
      "segments", inputs, [](auto in) { return std::vector{ops::reduce_segments(in[0], in[1], Reducer::sum)}; },
      [&](const auto& out) { EXPECT_TRUE(is_close(out[0], sums, 0)); });
}

TEST_P(Selection, SearchPutsNanLast) {
  const std::vector<float> sorted{-INFINITY, 1, 1, 2, NAN};
  const std::vector inputs{Tensor::from_bytes(DType::f32, {5}, sorted.data(), sizeof(float) * sorted.size())};
  const std::vector<Tensor> out =
      make_function(inputs, [](auto in) {
        return std::vector{ops::searchsorted(in[0], in[0], false), ops::searchsorted(in[0], in[0], true)};
      })->run(inputs);
  EXPECT_TRUE(is_close(out[0], {0, 1, 1, 3, 4}, 0));
  EXPECT_TRUE(is_close(out[1], {1, 3, 3, 4, 5}, 0));
}

}  // namespace
}  // namespace treadle::testing
