#include "onnx/operators/common.h"
#include "ops/math.h"
#include "ops/nn.h"

namespace treadle::onnx {
namespace {

/// `function` gets the input widened, so that its constants are not rounded to a narrow type.
void add_activation(Registry& registry, std::string name, Value (*function)(const Value& x, const Call& call)) {
  registry.add(std::move(name), Operator{[function](Call& call) {
                 const Value x = call.input(0);
                 return Results{cast(function(widen(x), call), x.dtype())};
               }});
}

Value hard_sigmoid(const Value& x, double alpha, double beta) { return minimum(maximum(x * alpha + beta, 0), 1); }

Value shrink(const Value& x, const Call& call) {
  const Value real = is_float(x.dtype()) ? x : cast(x, DType::f32);
  const double threshold = call.real("lambd", 0.5);
  const double bias = call.real("bias", 0);
  return where(real < -threshold, real + bias, where(real > threshold, real - bias, 0));
}

Value parametric_relu(Call& call) {
  const Value x = call.input(0);
  const bool is_per_channel = call.opset() < 7 && call.input(1).rank() == 1 && x.rank() > 1;
  return where(x < 0, x * (is_per_channel ? along_axis(call.input(1), 1, x.rank()) : call.input(1)), x);
}

/// Before opset 13, all the axes from `axis` on are taken together.
Axes softmax_axes(const Call& call) {
  const int rank = call.input(0).rank();
  const int axis = normalize_axis(call.integer("axis", call.opset() < 13 ? 1 : -1), rank);
  return axis_range(axis, call.opset() < 13 ? rank : axis + 1);
}

Value hardmax(Call& call) {
  const Value x = call.input(0);
  const Axes axes = softmax_axes(call);
  const Value position = from_formula(DType::i64, x.shape(), [&](const Coordinates& at) {
    return sym::flatten(std::span(at).subspan(axes[0], axes.size()),
                        std::span(x.shape()).subspan(axes[0], axes.size()));
  });
  const Value first = min(where(equal(x, max(x, axes)), position, size_value(x.size())), axes);
  return cast(equal(position, first), x.dtype());
}

}  // namespace

void add_activations(Registry& registry) {
  add_activation(registry, "Celu", [](const Value& x, const Call& call) {
    const double alpha = call.real("alpha", 1);
    return relu(x) + minimum(alpha * expm1(x / alpha), 0);
  });
  add_activation(registry, "Elu",
                 [](const Value& x, const Call& call) { return where(x < 0, call.real("alpha", 1) * expm1(x), x); });
  add_activation(registry, "Gelu", [](const Value& x, const Call& call) {
    return call.choice("approximate", {"none", "tanh"}) == 0 ? gelu(x) : gelu_tanh(x);
  });
  add_activation(registry, "HardSigmoid", [](const Value& x, const Call& call) {
    return hard_sigmoid(x, call.real("alpha", 0.2), call.real("beta", 0.5));
  });
  add_activation(registry, "HardSwish", [](const Value& x, const Call&) { return x * hard_sigmoid(x, 1.0 / 6, 0.5); });
  add_activation(registry, "LeakyRelu",
                 [](const Value& x, const Call& call) { return where(x < 0, x * call.real("alpha", 0.01), x); });
  add_activation(registry, "Mish", [](const Value& x, const Call&) { return x * tanh(softplus(x)); });
  add_activation(registry, "Selu", [](const Value& x, const Call& call) {
    return call.real("gamma", 1.0507009873554805) * where(x > 0, x, call.real("alpha", 1.6732632423543772) * expm1(x));
  });
  add_activation(registry, "Shrink", shrink);
  add_activation(registry, "Swish",
                 [](const Value& x, const Call& call) { return x * sigmoid(x * call.real("alpha", 1)); });
  add_activation(registry, "ThresholdedRelu",
                 [](const Value& x, const Call& call) { return where(x > call.real("alpha", 1), x, 0); });
  registry.add("Hardmax", hardmax);
  registry.add("LogSoftmax", [](Call& call) { return log_softmax(call.input(0), softmax_axes(call)); });
  registry.add("PRelu", parametric_relu);
  registry.add("Relu", [](Call& call) { return relu(call.input(0)); });
  registry.add("Sigmoid", [](Call& call) { return sigmoid(call.input(0)); });
  registry.add("Softmax", [](Call& call) { return softmax(call.input(0), softmax_axes(call)); });
  registry.add("Softplus", [](Call& call) { return softplus(call.input(0)); });
  registry.add("Softsign", [](Call& call) { return call.input(0) / (1 + abs(call.input(0))); });
}

}  // namespace treadle::onnx
