#include "ops/attention.h"

#include <cmath>

#include "base/format.h"
#include "base/scalar.h"
#include "graph/primitive.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/views.h"
#include "reference/products.h"
#include "support/errors.h"
#include "support/graphs.h"

namespace treadle::testing {
namespace {

using reference::Array;

/// Of a batch of two, each with two heads of keys.
struct AttentionCase {
  DType dtype;
  int64_t queries;
  int64_t keys;
  int64_t features;
  bool causal = false;
  bool biased = false;
  int64_t group = 1;
  int64_t window = 0;
  double softcap = 0;
  std::vector<int32_t> lengths;
  bool symbolic = false;
};

class AttentionTest : public GraphTest {
 protected:
  static constexpr double scale = 0.25;

  /// The queries, keys, values, bias and lengths.
  static std::vector<Tensor> draw(const AttentionCase& test) {
    std::mt19937 random(1);
    return {random_tensor(test.dtype, {2, 2 * test.group, test.queries, test.features}, random, 2),
            random_tensor(test.dtype, {2, 2, test.keys, test.features}, random),
            random_tensor(test.dtype, {2, 2, test.keys, test.features}, random),
            random_tensor(test.dtype, {2, 2 * test.group, 1, test.keys}, random, 3),
            Tensor(test.lengths.empty() ? std::vector<int32_t>(2, test.keys) : test.lengths, {2, 1})};
  }

  /// A query that sees nothing gives zeros.
  static std::vector<double> expected_of(const AttentionCase& test, const std::vector<Tensor>& inputs) {
    const auto array = [&](int i) { return Array{inputs[i].shape(), to_doubles(inputs[i])}; };
    const auto repeated = [&](const Array& heads) {
      return Array::tabulate({2, 2 * test.group, test.keys, test.features}, [&](reference::Sizes at) {
        at[1] /= test.group;
        return heads[at];
      });
    };
    const Array given = array(3), lengths = array(4);
    const Array bias = Array::tabulate({2, 2 * test.group, test.queries, test.keys}, [&](const reference::Sizes& at) {
      const int64_t length = std::clamp<int64_t>(lengths.elements[at[0]], 0, test.keys);
      const int64_t behind = at[2] + length - test.queries - at[3];
      const bool hidden = at[3] >= length || (test.causal && behind < 0) || (test.window > 0 && behind >= test.window);
      return hidden ? -HUGE_VAL : test.biased ? given[at] : 0;
    });
    Array result = reference::attention(array(0), repeated(array(1)), repeated(array(2)), bias, scale, test.softcap);
    std::ranges::replace_if(result.elements, [](double element) { return std::isnan(element); }, 0);
    return result.elements;
  }

  static Tensor with_nans_past_lengths(const AttentionCase& test, const Tensor& cache) {
    std::string bytes(static_cast<const char*>(cache.data()), cache.bytes());
    for (int64_t i = 0; i < cache.size() && !test.lengths.empty(); ++i) {
      if (i / test.features % test.keys >= test.lengths[i / (cache.size() / 2)])
        Scalar::from_double(test.dtype, NAN).write(bytes.data(), i);
    }
    return Tensor::from_bytes(test.dtype, cache.shape(), bytes.data(), bytes.size());
  }

  static graph::Function::Tracer tracer_of(const AttentionCase& test) {
    return [test](auto in) {
      return std::vector{ops::attention(in[0], in[1], in[2],
                                        {scale, test.causal, test.biased ? in[3] : ops::Value(), test.window,
                                         test.softcap, test.lengths.empty() ? ops::Value() : in[4], true})};
    };
  }

  static double tolerance_of(DType dtype) {
    return dtype == DType::bf16 ? 1e-2 : dtype == DType::f16 ? 3e-3 : dtype == DType::f32 ? 1e-5 : 1e-13;
  }

  /// Where compiling is slow, only the first case runs unless the run is a full one.
  void check_variants(std::initializer_list<AttentionCase> cases) const {
    for (const AttentionCase& test : cases) {
      if (test.dtype == DType::f64 && !capabilities().float64) continue;
      SCOPED_TRACE(formatted("{} {} x {} x {}", test.dtype, test.queries, test.keys, test.features));
      std::vector<Tensor> inputs = draw(test);
      const std::vector<double> expected = expected_of(test, inputs);
      for (const int cache : {1, 2}) inputs[cache] = with_nans_past_lengths(test, inputs[cache]);
      for_each_variant(
          "attention", inputs, tracer_of(test),
          [&](const auto& out) { EXPECT_TRUE(is_close(out[0], expected, tolerance_of(test.dtype))); }, {.poison = true},
          test.symbolic ? Sizes::symbolic : Sizes::fixed);
      if (capabilities().slow_compiler && !is_full_run()) return;
    }
  }

  std::shared_ptr<const graph::Plan> plan_of(graph::Function& function, const std::vector<Tensor>& inputs) const {
    return function.plan_for_arguments(inputs)->plan;
  }
};

TREADLE_DEVICE_SUITE(Attention, AttentionTest);

TEST_P(Attention, MatchesFloat64) {
  check_variants({{.dtype = DType::f32, .queries = 9, .keys = 20, .features = 10, .causal = true, .biased = true},
                  {.dtype = DType::f16, .queries = 70, .keys = 70, .features = 32, .biased = true, .symbolic = true},
                  {.dtype = DType::f16, .queries = 20, .keys = 150, .features = 24, .causal = true, .group = 2},
                  {.dtype = DType::f64, .queries = 12, .keys = 7, .features = 5, .causal = true, .softcap = 0.5},
                  {.dtype = DType::f32, .queries = 3, .keys = 5, .features = 260}});
}

TEST_P(Attention, MatchesFloat64InWholeTiles) {
  if (!is_full_run() && !device_name().starts_with("cuda")) GTEST_SKIP() << "large problems need a full run";
  check_variants({{.dtype = DType::bf16, .queries = 130, .keys = 256, .features = 64},
                  {.dtype = DType::f16, .queries = 140, .keys = 140, .features = 128, .causal = true, .biased = true},
                  {.dtype = DType::f32, .queries = 20, .keys = 600, .features = 16, .causal = true}});
}

TEST_P(Attention, SlidesAWindow) {
  check_variants(
      {{.dtype = DType::f16, .queries = 40, .keys = 150, .features = 16, .causal = true, .window = 21, .softcap = 2},
       {.dtype = DType::f32, .queries = 70, .keys = 70, .features = 8, .causal = true, .group = 2, .window = 1}});
}

TEST_P(Attention, DecodesFromACache) {
  check_variants({{.dtype = DType::bf16, .queries = 1, .keys = 300, .features = 16, .group = 3, .lengths = {299, 1}},
                  {.dtype = DType::f16,
                   .queries = 2,
                   .keys = 400,
                   .features = 16,
                   .causal = true,
                   .biased = true,
                   .group = 4,
                   .window = 200,
                   .lengths = {1000, 131},
                   .symbolic = true},
                  {.dtype = DType::f32, .queries = 1, .keys = 200, .features = 8, .lengths = {-1, 200}}});
}

TEST_P(Attention, JoinsPartsOfTheKeys) {
  const AttentionCase test{.dtype = DType::f16, .queries = 3, .keys = 290, .features = 16, .causal = true, .group = 2};
  const std::vector<Tensor> inputs = draw(test);
  const std::string variant =
      plan_of(*make_function(inputs, tracer_of(test)), inputs)->steps.at(0).choices.at(0).variant;
  const auto function =
      make_function(inputs, tracer_of(test), {.kernels = {.variants = {{"attention", variant + ":parts=7"}}}});
  EXPECT_TRUE(is_close(function->run(inputs)[0], expected_of(test, inputs), tolerance_of(test.dtype)));
}

TEST_P(Attention, NeverReadsBlocksBeforeTheWindow) {
  const AttentionCase test{.dtype = DType::f32, .queries = 1, .keys = 400, .features = 8, .causal = true, .window = 9};
  std::vector<Tensor> inputs = draw(test);
  const std::vector<double> expected = expected_of(test, inputs);
  std::vector<float> values = inputs[2].to_vector<float>();
  for (size_t i = 0; i < values.size(); ++i) {
    if (i / test.features % test.keys < 256) values[i] = NAN;
  }
  inputs[2] = Tensor(values, inputs[2].shape());
  EXPECT_TRUE(is_close(make_function(inputs, tracer_of(test))->run(inputs)[0], expected, 1e-5));
}

TEST_P(Attention, IsRecognisedWithRepeatedHeadsAndAFilledMask) {
  using ops::operator*, ops::operator<;
  const AttentionCase test{
      .dtype = DType::f32, .queries = 5, .keys = 11, .features = 8, .group = 3, .lengths = {11, 4}};
  std::vector<Tensor> inputs = draw(test);
  const std::vector<double> expected = expected_of(test, inputs);
  std::vector<int32_t> hidden(2 * 11);
  std::fill(hidden.begin() + 11 + 4, hidden.end(), -1);
  inputs[4] = Tensor(hidden, {2, 1, 1, 11});
  const auto function = make_function(inputs, [](auto in) {
    const auto repeated = [](const ops::Value& heads) {
      return ops::reshape(ops::broadcast_to(ops::expand_dims(heads, {2}), {2, 2, 3, 11, 8}), {2, 6, 11, 8});
    };
    const ops::Value scores = ops::matmul(in[0], ops::swap_axes(repeated(in[1]), 2, 3)) * scale;
    return std::vector{ops::matmul(ops::softmax(ops::where(in[4] < 0, -3e38, scores), {-1}), repeated(in[2]))};
  });
  EXPECT_TRUE(is_close(function->run(inputs)[0], expected, 1e-5));
  const graph::FusedGraph traced = function->trace(inputs);
  const graph::Node& fused = traced.outputs[0].node();
  ASSERT_EQ(fused.primitive->name(), "attention");
  EXPECT_EQ(fused.input(1).shape(), (sym::Shape{2, 2, 11, 8}));
}

TEST_P(Attention, RefusesHeadsThatDoNotGroup) {
  std::mt19937 random(1);
  const std::vector<Tensor> inputs{random_tensor(DType::f32, {5, 2, 4}, random),
                                   random_tensor(DType::f32, {2, 2, 4}, random)};
  const auto function = make_function(inputs, [](auto in) { return std::vector{ops::attention(in[0], in[1], in[1])}; });
  EXPECT_ERROR(function->run(inputs), InvalidArgument, "the 5 query heads must be a multiple of the 2 key heads");
}

}  // namespace
}  // namespace treadle::testing
