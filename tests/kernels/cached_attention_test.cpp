#include <cmath>

#include "base/format.h"
#include "base/scalar.h"
#include "kernels/attention/cached.h"
#include "ops/attention.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/reduce.h"
#include "ops/views.h"
#include "reference/products.h"
#include "support/graphs.h"

namespace treadle::testing {
namespace {

using kernels::page_tokens;

/// Two sequences fill a cache, the second after some padding, and then each adds `later` tokens.
struct CachedCase {
  static constexpr int64_t first = 70;
  static constexpr int64_t padding = 39;
  static constexpr int64_t query_heads = 4;
  static constexpr int64_t key_heads = 2;
  static constexpr double scale = 0.25;
  static constexpr std::array<std::array<int32_t, 3>, 2> pages{{{5, 0, 3}, {1, 4, 0}}};

  DType dtype;
  int64_t features;
  int64_t later;
  int64_t window;
  double tolerance;

  /// The heads, the lengths and the slots for tokens `start` to `end`, which count the padding.
  std::vector<Tensor> step(int64_t start, int64_t end, std::mt19937& random) const {
    std::vector<int32_t> lengths;
    std::vector<int32_t> slots;
    for (const int sequence : {0, 1}) {
      lengths.push_back(end - sequence * padding);
      for (int64_t at = start - sequence * padding; at < lengths.back(); ++at)
        slots.push_back(at < 0 ? -1 : pages[sequence][at / page_tokens] * page_tokens + at % page_tokens);
    }
    return {random_tensor(dtype, {2, end - start, query_heads + 2 * key_heads, features}, random), Tensor(lengths, {2}),
            Tensor(slots, {2, end - start})};
  }

  Tensor cache_of_nans() const {
    const Shape shape{6, 2, key_heads, page_tokens * features};
    const std::string bytes(byte_size(dtype, shape[0] * 2 * key_heads * shape[3]), '\xFF');
    return Tensor::from_bytes(dtype, shape, bytes.data(), bytes.size());
  }

  std::vector<double> expected_later(const Tensor& first_heads, const Tensor& later_heads) const {
    using reference::Array;
    const Array early{first_heads.shape(), to_doubles(first_heads)}, late{later_heads.shape(), to_doubles(later_heads)};
    const auto part = [&](int64_t start, int64_t first_head, int64_t group) {
      return Array::tabulate({2, query_heads, first + later - start, features}, [&](const reference::Sizes& at) {
        const int64_t token = start + at[2];
        return (token < first
                    ? early
                    : late)[{at[0], token < first ? token : token - first, first_head + at[1] / group, at[3]}];
      });
    };
    const Array bias = Array::tabulate({2, query_heads, later, first + later}, [&](const reference::Sizes& at) {
      const int64_t behind = first + at[2] - at[3];
      return at[3] < at[0] * padding || behind < 0 || (window > 0 && behind >= window) ? -HUGE_VAL : 0;
    });
    const int64_t group = query_heads / key_heads;
    return reference::attention(part(first, 0, 1), part(0, query_heads, group), part(0, query_heads + key_heads, group),
                                bias, scale, 0)
        .elements;
  }
};

/// The inputs of the first step and of the later one, then the cache and its pages.
std::vector<Tensor> both_steps(const CachedCase& test, std::mt19937& random) {
  std::vector<Tensor> inputs = test.step(0, test.first, random);
  for (const Tensor& input : test.step(test.first, test.first + test.later, random)) inputs.push_back(input);
  inputs.push_back(test.cache_of_nans());
  inputs.push_back(Tensor::from_bytes(DType::i32, {2, 3}, test.pages.data(), sizeof test.pages));
  return inputs;
}

TREADLE_DEVICE_SUITE(CachedAttention, GraphTest);

TEST_P(CachedAttention, ReadsScatteredPagesThatAnEarlierStepWrote) {
  std::mt19937 random(1);
  for (const CachedCase& test :
       {CachedCase{DType::f16, 32, 1, 0, 3e-3}, {DType::f32, 32, 3, 0, 1e-5}, {DType::bf16, 12, 20, 25, 1e-2}}) {
    SCOPED_TRACE(formatted("{} with {} features", test.dtype, test.features));
    const std::vector<Tensor> inputs = both_steps(test, random);
    const auto tracer = [&](std::span<const ops::Value> in) {
      using ops::operator+, ops::operator*;
      const ops::Value filled = ops::cached_attention(in[0], {in[6], in[7], in[1], in[2]}, test.scale, test.window);
      // This puts the second step after the first, and passes on any NaN from it.
      const ops::Value heads = in[3] + ops::max(filled, {0, 1, 2, 3}) * 0;
      return std::vector{ops::cached_attention(heads, {in[6], in[7], in[4], in[5]}, test.scale, test.window)};
    };
    const std::vector<double> expected = test.expected_later(inputs[0], inputs[3]);
    for_each_variant("attention", inputs, tracer,
                     [&](const auto& out) { EXPECT_TRUE(is_close(out[0], expected, test.tolerance)); },
                     {.poison = true});
    if (capabilities().slow_compiler && !is_full_run()) return;
  }
}

TEST_P(CachedAttention, TakesTokensOneAtATime) {
  std::mt19937 random(2);
  for (const CachedCase& test :
       {CachedCase{DType::bf16, 64, 3, 0, 1e-2}, {DType::f32, 96, 3, 0, 1e-5}, {DType::f16, 24, 3, 2, 3e-3}}) {
    SCOPED_TRACE(formatted("{} with {} features", test.dtype, test.features));
    const std::vector<Tensor> inputs = both_steps(test, random);
    const auto tracer = [&](std::span<const ops::Value> in) {
      using ops::operator+, ops::operator*;
      std::vector results{ops::cached_attention(in[0], {in[6], in[7], in[1], in[2]}, test.scale, test.window)};
      for (int64_t i = 0; i < test.later; ++i) {
        const ops::Value heads = ops::slice(in[3], 1, i, 1) + ops::max(results.back(), {0, 1, 2, 3}) * 0;
        const ops::CachePlaces places{in[6], in[7], in[1] + (i + 1), ops::slice(in[5], 1, i, 1)};
        results.push_back(ops::cached_attention(heads, places, test.scale, test.window));
      }
      return std::vector{ops::concat({results.begin() + 1, results.end()}, 2)};
    };
    EXPECT_TRUE(is_close(make_function(inputs, tracer, {.poison = true})->run(inputs)[0],
                         test.expected_later(inputs[0], inputs[3]), test.tolerance));
    if (capabilities().slow_compiler && !is_full_run()) return;
  }
}

}  // namespace
}  // namespace treadle::testing
