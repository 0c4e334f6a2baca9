#include "autograd/rules.h"

#include <set>

#include "autograd/cases.h"
#include "graph/primitives/leaves.h"
#include "lazy/program.h"
#include "support/graphs.h"
#include "treadle/array.h"

namespace treadle::testing {
namespace {

using Tensors = std::vector<Tensor>;
using Loss = std::function<Tensor(const Tensors&)>;

/// The numbers are exact in float32.
Tensors draw_inputs(const GradientCase& test, const TensorOptions& home) {
  std::mt19937 random(7);
  Tensors inputs;
  for (const Shape& shape : test.shapes) {
    std::vector<float> numbers =
        random_tensor(DType::f32, shape, random, (test.high - test.low) / 2).to_vector<float>();
    for (float& number : numbers) number += static_cast<float>((test.high + test.low) / 2);
    inputs.push_back(asarray(Tensor(numbers, shape), home));
  }
  eval(inputs);
  return inputs;
}

/// One number that depends on each element in a way of its own, and not linearly.
Tensor summary_of(const Tensor& y) {
  return sum(sin(reshape(y, {-1}) / 2 + arange(0, y.size(), 1, {y.dtype(), y.device()})));
}

Loss loss_of(const GradientCase& test) {
  return [&test](const Tensors& x) { return summary_of(test.function(x)); };
}

Tensors gradients_of(const Loss& loss, const Tensors& x) {
  return value_and_grad([&] { return Tensors{loss(x)}; }, x).gradients;
}

Loss loss_of_gradients(const Loss& loss) {
  return [loss](const Tensors& x) { return summary_of(concat(gradients_of(loss, x), std::nullopt)); };
}

void expect_finite_differences(const Loss& loss, const Tensors& inputs) {
  constexpr double step = 1e-6;
  const Tensors gradients = gradients_of(loss, inputs);
  const CompiledFunction compiled([&](const Tensors& x) { return Tensors{loss(x)}; });
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto moved = [&](int64_t element, double by) {
      std::vector<double> numbers = inputs[i].to_vector<double>();
      numbers[element] += by;
      Tensors x = inputs;
      x[i] = Tensor(numbers, x[i].shape()).to(*inputs[i].device());
      return compiled(x)[0].to_vector<double>()[0];
    };
    std::vector<double> slopes;
    for (int64_t element = 0; element < inputs[i].size(); ++element)
      slopes.push_back((moved(element, step) - moved(element, -step)) / (2 * step));
    EXPECT_EQ(gradients[i].shape(), inputs[i].shape());
    EXPECT_TRUE(is_close(gradients[i], slopes, 1e-7)) << "input " << i;
  }
}

using FiniteDifferences = ::testing::TestWithParam<size_t>;
INSTANTIATE_TEST_SUITE_P(Of, FiniteDifferences, ::testing::Range<size_t>(0, gradient_cases().size()),
                         [](const auto& info) { return gradient_cases()[info.param].name; });

TEST_P(FiniteDifferences, MatchTheGradient) {
  const GradientCase& test = gradient_cases()[GetParam()];
  expect_finite_differences(loss_of(test), draw_inputs(test, {DType::f64, "cpu"}));
}

TEST_P(FiniteDifferences, MatchTheGradientOfTheGradient) {
  const GradientCase& test = gradient_cases()[GetParam()];
  expect_finite_differences(loss_of_gradients(loss_of(test)), draw_inputs(test, {DType::f64, "cpu"}));
}

/// Notes the primitives and composites by which `x` depends on a parameter, and says whether it does.
bool note_rules(const ops::Value& x, std::map<const graph::Node*, bool>& is_active, std::set<std::string_view>& names) {
  const graph::Node& node = x.node();
  if (const auto known = is_active.find(&node); known != is_active.end()) return known->second;
  bool depends = false;
  if (const auto* alias = node.as<graph::Alias>()) {
    depends = alias->origin && note_rules(alias->origin, is_active, names);
  } else if (is_float(x.dtype()) || !node.results.empty()) {
    for (const ops::Value& input : node.inputs) depends |= note_rules(input, is_active, names);
  }
  if (depends) names.insert(node.primitive->name());
  return is_active[&node] = depends;
}

TEST(GradientRules, AreAllAmongTheCases) {
  std::set<std::string_view> names;
  for (const GradientCase& test : gradient_cases()) {
    const Loss loss = [&](const Tensors& x) { return loss_of(test)(x) + loss_of_gradients(loss_of(test))(x); };
    const lazy::Recorded recorded = lazy::record(
        "test", [&](const Tensors& x) { return Tensors{loss(x)}; }, draw_inputs(test, {DType::f64, "cpu"}), "cpu",
        lazy::Program::Literals::constants);
    const graph::Differentiation scope;
    std::vector<ops::Parts> inputs;
    std::map<const graph::Node*, bool> is_active;
    for (const auto& [dtype, shape] : recorded.program->input_types()) {
      inputs.push_back({ops::stop_gradient(ops::full({shape.begin(), shape.end()}, Scalar::from_double(dtype, 1)))});
      is_active[&inputs.back().real.node()] = true;
    }
    note_rules(recorded.program->trace(inputs)[0].real, is_active, names);
  }
  // A cast leaves float64, so the test below checks it.
  names.insert("cast");
  for (const auto& [name, rule] : autograd::rules()) EXPECT_TRUE(names.contains(name)) << name;
}

TEST(GradientRules, PassThroughCasts) {
  const Tensor x = asarray(Tensor(std::vector{0.25, -1.5}, {2}), {.device = "cpu"});
  const Tensor gradient = grad([](const Tensor& own) { return sum(square(astype(own, DType::f16))); })(x);
  EXPECT_EQ(gradient.to_vector<double>(), (std::vector{0.5, -3.0}));
}

TREADLE_DEVICE_SUITE(Gradients, DeviceTest);

TEST_P(Gradients, MatchThoseOfFloat64) {
  const size_t every = capabilities().slow_compiler && !is_full_run() ? 9 : 1;
  for (size_t i = 0; i < gradient_cases().size(); i += every) {
    const GradientCase& test = gradient_cases()[gradient_cases().size() - 1 - i];
    const Tensors expected = gradients_of(loss_of(test), draw_inputs(test, {DType::f64, "cpu"}));
    const Tensors actual = gradients_of(loss_of(test), draw_inputs(test, {DType::f32, device_name()}));
    for (size_t input = 0; input < actual.size(); ++input)
      EXPECT_TRUE(is_close(actual[input], to_doubles(expected[input]), 5e-5)) << test.name << ", input " << input;
  }
}

}  // namespace
}  // namespace treadle::testing
