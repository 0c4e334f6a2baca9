#include <cmath>
#include <numeric>

#include "base/format.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/ordering.h"
#include "ops/reduce.h"
#include "ops/selection.h"
#include "ops/views.h"
#include "support/graphs.h"

namespace treadle::testing {
namespace {

/// Keeps the first `kept` along the middle axis.
struct SortCase {
  DType dtype;
  Shape shape;
  bool descending;
  int64_t kept;
};

/// With many ties, and for floats every special value.
Tensor awkward_keys(const SortCase& test, std::mt19937& random) {
  const Tensor drawn =
      random_tensor(test.dtype, test.shape, random, std::min(std::ldexp(1, bit_width(test.dtype) - 2), 0x1p52));
  std::string bytes(static_cast<const char*>(drawn.data()), byte_size(test.dtype, drawn.size()));
  const std::vector<double> specials{0.0, 1.0, 7.0, -0.0, NAN, -NAN, HUGE_VAL, -HUGE_VAL};
  for (int64_t i = 0; i < drawn.size(); i += 1 + static_cast<int64_t>(random() % 20))
    Scalar::from_double(test.dtype, specials[random() % (is_float(test.dtype) ? 8 : 3)]).write(bytes.data(), i);
  return Tensor::from_bytes(test.dtype, test.shape, bytes.data(), bytes.size());
}

/// The keys and their positions.
std::array<std::vector<double>, 2> stably_sorted(const SortCase& test, const std::vector<double>& x) {
  const auto [outer, length, inner] = std::array{test.shape[0], test.shape[1], test.shape[2]};
  std::array<std::vector<double>, 2> sorted;
  sorted.fill(std::vector<double>(outer * test.kept * inner));
  for (int64_t line = 0; line < outer * inner; ++line) {
    const auto key = [&, length = length, inner = inner](int64_t i) {
      return x[(line / inner * length + i) * inner + line % inner];
    };
    const auto is_less = [&](int64_t a, int64_t b) {
      return key(a) < key(b) || (!std::isnan(key(a)) && std::isnan(key(b)));
    };
    std::vector<int64_t> order(length);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order,
                             [&](int64_t a, int64_t b) { return test.descending ? is_less(b, a) : is_less(a, b); });
    for (int64_t i = 0; i < test.kept; ++i) {
      const int64_t at = (line / inner * test.kept + i) * inner + line % inner;
      sorted[0][at] = key(order[i]);
      sorted[1][at] = static_cast<double>(order[i]);
    }
  }
  return sorted;
}

class SortTest : public GraphTest {
 protected:
  void check(const SortCase& test, Sizes sizes) {
    if (test.dtype == DType::f64 && !capabilities().float64) return;
    SCOPED_TRACE(formatted("{} {}, keeping {}", test.dtype, test.shape, test.kept));
    const Tensor x = awkward_keys(test, random_);
    const auto expected = stably_sorted(test, to_doubles(x));
    for_each_variant(
        "sort", {x},
        [&](auto in) {
          return ops::top_k(in[0], test.kept == test.shape[1] ? in[0].shape()[1] : test.kept, 1, test.descending);
        },
        [&](const auto& out) {
          EXPECT_TRUE(is_close(out[0], expected[0], 0));
          EXPECT_TRUE(is_close(out[1], expected[1], 0));
        },
        {}, sizes);
  }

  /// A GPU, and not a stand-in for one.
  bool is_large() const { return capabilities().compute_units >= 16 && capabilities().subgroup_width >= 32; }

  std::mt19937 random_{1};
};

TREADLE_DEVICE_SUITE(Sort, SortTest);

TEST_P(Sort, EveryVariantIsStable) {
  if (capabilities().slow_compiler && !is_full_run()) GTEST_SKIP() << "the self-test takes each variant";
  const std::vector<SortCase> cases{{DType::u8, {2, 300, 1}, true, 300},   {DType::f16, {2, 200, 1}, true, 9},
                                    {DType::f32, {2, 700, 1}, false, 700}, {DType::i8, {1, 4500, 1}, true, 4500},
                                    {DType::i64, {1, 150, 2}, false, 40},  {DType::f64, {3, 33, 1}, true, 33},
                                    {DType::u32, {2, 300, 1}, false, 299}, {DType::boolean, {1, 70, 1}, true, 70},
                                    {DType::f32, {2, 0, 1}, false, 0}};
  const size_t count = capabilities().slow_compiler ? 2 : is_full_run() || is_large() ? cases.size() : 5;
  for (size_t i = 0; i < count; ++i) check(cases[i], i % 2 == 0 ? Sizes::fixed : Sizes::symbolic);
}

TEST_P(Sort, ManyTilesAtOnceAgree) {
  if (!is_large() && !(capabilities().simd_loops && is_full_run())) GTEST_SKIP() << "too slow on this device";
  check({DType::f32, {2, 700'001, 1}, false, 700'001}, Sizes::symbolic);
  check({DType::f32, {3, 200'000, 1}, true, 50}, Sizes::fixed);
}

TEST_P(Sort, SumScanAndSortTakeMoreThan2To31Elements) {
  if (!is_large() || capabilities().max_buffer_bytes < int64_t{1} << 35 ||
      device()->description().memory_bytes < int64_t{32} << 30)
    GTEST_SKIP() << "needs a large GPU";
  // Each key occurs equally often, so the sorted keys and the running count of those that are not 0 have closed forms.
  constexpr int64_t distinct = 1 << 16;
  constexpr int64_t repeats = (1 << 15) + 5;
  constexpr int64_t length = distinct * repeats;
  const auto tracer = [](std::span<const ops::Value> in) {
    using namespace ops;
    const Value position = iota(DType::i64, {length}, 0) + in[0];
    const Value keys = cast(position * 12345, DType::u16);
    const auto mistakes = [](const Value& a, const Value& b) { return sum(cast(not_equal(a, b), DType::i64), {0}); };
    const Value later = slice(keys, 0, 3, length - 3);
    return std::vector{sum(cast(keys, DType::i64), {0}),
                       mistakes(cumulative_sum(cast(not_equal(keys, 0), DType::u32), 0),
                                cast(position - position / distinct, DType::u32)),
                       mistakes(sort(keys, 0), cast(position / repeats, DType::u16)),
                       mistakes(compress(keys, position >= 3, length - 3), later)};
  };
  const int64_t zero = 0;
  const std::vector inputs{Tensor::from_bytes(DType::i64, {1}, &zero, sizeof zero)};
  const std::vector<Tensor> out = make_function(inputs, tracer)->run(inputs);
  EXPECT_TRUE(is_close(out[0], {(distinct - 1) * (distinct / 2.0) * repeats}, 0));
  for (size_t i = 1; i < out.size(); ++i) EXPECT_TRUE(is_close(out[i], {0}, 0)) << i;
  Device(device_name()).release_memory();
}

}  // namespace
}  // namespace treadle::testing
