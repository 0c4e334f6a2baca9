#include "ops/attention.h"

#include <cmath>

#include "base/format.h"
#include "kernels/attention/attention.h"
#include "reference/products.h"
#include "support/graphs.h"

namespace treadle::testing {
namespace {

using reference::Array;

TREADLE_DEVICE_SUITE(Attention, GraphTest);

struct AttentionCase {
  DType dtype;
  int64_t queries;
  int64_t keys;
  int64_t features;
  bool causal;
  bool biased;
  bool symbolic = false;
};

TEST_P(Attention, MatchesFloat64) {
  std::mt19937 random(1);
  for (const AttentionCase& test :
       {AttentionCase{DType::f16, 70, 70, 32, false, true, true}, AttentionCase{DType::f16, 40, 150, 24, true, false},
        AttentionCase{DType::bf16, 130, 256, 64, false, false}, AttentionCase{DType::f16, 140, 140, 128, true, true},
        AttentionCase{DType::f32, 9, 20, 8, true, true}}) {
    SCOPED_TRACE(formatted("{} {} x {} x {}", test.dtype, test.queries, test.keys, test.features));
    const std::vector<Tensor> inputs{random_tensor(test.dtype, {2, test.queries, test.features}, random, 2),
                                     random_tensor(test.dtype, {2, test.keys, test.features}, random),
                                     random_tensor(test.dtype, {2, test.keys, test.features}, random),
                                     random_tensor(test.dtype, {2, 1, test.keys}, random, 3)};
    const auto array = [&](int i) { return Array{inputs[i].shape(), to_doubles(inputs[i])}; };
    const Array given_bias = array(3);
    const Array bias = Array::tabulate({2, test.queries, test.keys}, [&](const reference::Sizes& at) {
      return test.causal && at[2] > at[1] + test.keys - test.queries ? -HUGE_VAL : test.biased ? given_bias[at] : 0;
    });
    const Array expected = reference::attention(array(0), array(1), array(2), bias, 0.25);
    const auto tracer = [&](auto in) {
      return std::vector{ops::attention(in[0], in[1], in[2], {0.25, test.causal, test.biased ? in[3] : ops::Value()})};
    };
    const double tolerance = test.dtype == DType::bf16 ? 1e-2 : test.dtype == DType::f16 ? 3e-3 : 1e-5;
    for_each_variant(
        "attention", inputs, tracer,
        [&](const auto& out) { EXPECT_TRUE(is_close(out[0], expected.elements, tolerance)); }, {},
        test.symbolic ? Sizes::symbolic : Sizes::fixed);

    std::vector<Shape> shapes;
    for (const Tensor& input : inputs) shapes.push_back(input.shape());
    const bool is_one_kernel = make_function(inputs, tracer)->plan_for(shapes)->plan->launches.size() == 1;
    EXPECT_EQ(is_one_kernel, kernels::has_fused_attention(test.dtype, test.features, test.features, capabilities()));
  }
}

}  // namespace
}  // namespace treadle::testing
