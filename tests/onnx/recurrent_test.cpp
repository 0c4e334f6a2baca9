// The attributes that the test directories leave out.
#include <cmath>

#include "onnx/proto.h"
#include "support/errors.h"
#include "support/graphs.h"
#include "treadle/model.h"

namespace treadle::testing {
namespace {

using namespace proto;

std::string activations(const Names& names) {
  std::string fields = field(1, "activations");
  for (const std::string& name : names) fields += field(9, name);
  return field(5, fields);
}

std::string alpha(float value) {
  return field(
      5, field(1, "activation_alpha") + field(7, std::string(reinterpret_cast<const char*>(&value), sizeof(value))));
}

/// One step of an RNN with one unit, whose activations are given -2.
Tensor activated(int64_t directions, const std::string& attributes) {
  const std::string weights = float_tensor({directions, 1, 1}, std::vector<float>(directions, 1));
  const std::string file = model(node("RNN", {"x", "w", "w"}, {"", "h"}, attributes) + initializer("w", weights) +
                                 input("x", f32, {"1", "1", "1"}) + output("h"));
  const float x = -2;
  return Model::from_bytes(std::as_bytes(std::span(file)), {.device = "cpu"})
      .run({{"x", Tensor::from_bytes(DType::f32, {1, 1, 1}, &x, sizeof(x))}})
      .at("h");
}

TEST(OnnxRecurrent, OnlyActivationsWithAnAlphaTakeOne) {
  const std::string both = text_attribute("direction", "bidirectional");
  EXPECT_TRUE(
      is_close(activated(2, both + activations({"Tanh", "LeakyRelu"}) + alpha(0.25)), {std::tanh(-2), -0.5}, 1e-6));
  EXPECT_TRUE(
      is_close(activated(2, both + activations({"LeakyRelu", "hardsigmoid"}) + alpha(0.25)), {-0.5, 0.1}, 1e-6));
}

TEST(OnnxRecurrent, OneDirectionMayListTwoActivations) {
  EXPECT_TRUE(is_close(activated(1, activations({"Softsign", "Tanh"})), {-2.0 / 3}, 1e-6));
}

TEST(OnnxRecurrent, BadAttributesAreNamed) {
  EXPECT_ERROR(activated(1, activations({"Swish"})), InvalidArgument, "got 'Swish'");
  EXPECT_ERROR(activated(1, activations({"Relu", "Relu", "Relu"})), InvalidArgument, "expected 1 activations, got 3");
  EXPECT_ERROR(activated(1, attribute("hidden_size", 2)), InvalidArgument, "hidden_size is 2");
  EXPECT_ERROR(activated(1, attribute("layout", 2)), InvalidArgument, "layout must be 0 or 1");
  EXPECT_ERROR(activated(1, text_attribute("direction", "bidirectional")), InvalidArgument, "R must have shape");
}

}  // namespace
}  // namespace treadle::testing
