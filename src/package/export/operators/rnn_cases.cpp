#include <algorithm>
#include <array>

#include "package/export/operators/catalogue.h"
#include "reference/recurrent.h"

namespace treadle::exporter {
namespace {

using reference::Sizes;

struct RnnCase {
  struct Activation {
    std::string name;
    std::vector<double> numbers;  ///< Its alpha and beta, if it has them.
  };

  std::string name;
  int64_t steps;
  int64_t batch;
  int64_t inputs;
  int64_t hidden;
  std::string direction = "forward";
  bool batch_first = false;
  std::vector<double> lengths;
  bool has_initial_h = false;
  std::vector<Activation> activations;
  std::optional<double> clip;

  int64_t directions() const { return direction == "bidirectional" ? 2 : 1; }

  Json attributes() const {
    Json json = Json::object({{"hidden_size", hidden}});
    if (direction != "forward") json.add("direction", direction);
    if (batch_first) json.add("layout", 1);
    if (clip) json.add("clip", *clip);
    Json names = Json::list();
    std::array numbers{Json::list(), Json::list()};
    for (const Activation& activation : activations) {
      names.push(activation.name);
      for (size_t i = 0; i < activation.numbers.size(); ++i) numbers.at(i).push(activation.numbers[i]);
    }
    json.add_if_any("activations", names);
    json.add_if_any("activation_alpha", numbers[0]);
    json.add_if_any("activation_beta", numbers[1]);
    return json;
  }

  /// `sizes`, which have the batch next to last, in the case's layout.
  Sizes laid_out(Sizes sizes) const {
    if (batch_first) std::rotate(sizes.begin(), sizes.end() - 2, sizes.end() - 1);
    return sizes;
  }
};

TestCase rnn_test(const RnnCase& c) {
  const int64_t directions = c.directions();
  reference::RecurrentLayer layer{.x = patterned({c.steps, c.batch, c.inputs}, 1),
                                  .w = patterned({directions, c.hidden, c.inputs}, 2, 0.5),
                                  .r = patterned({directions, c.hidden, c.hidden}, 3, c.hidden > 32 ? 0.0625 : 0.25),
                                  .bias = patterned({directions, 2 * c.hidden}, 4, 0.5),
                                  .reverse = c.direction == "reverse"};
  if (!c.lengths.empty()) layer.lengths = {{c.batch}, c.lengths};
  if (c.has_initial_h) layer.initial_h = patterned({directions, c.batch, c.hidden}, 5);
  if (c.clip) layer.clip = *c.clip;
  for (auto [name, numbers] : c.activations) {
    numbers.resize(2);
    layer.activations.push_back(reference::activation(name, numbers[0], numbers[1]));
  }
  const auto tensor = [&](std::string port, const reference::Array& array) {
    const Sizes axes = array.shape.size() == 4 ? Sizes{0, 1, 2, 3} : Sizes{0, 1, 2};
    return CaseTensor{std::move(port), DType::f32, transpose(array, c.laid_out(axes))};
  };
  const std::vector<reference::Array> expected = reference::recurrent(layer);
  TestCase test{
      c.name,
      c.attributes(),
      {tensor("x", layer.x), {"w", DType::f32, layer.w}, {"r", DType::f32, layer.r}, {"b", DType::f32, *layer.bias}},
      {tensor("y", expected[0]), tensor("y_h", expected[1])}};
  if (layer.lengths) test.inputs.push_back({"sequence_lens", DType::i32, *layer.lengths});
  if (layer.initial_h) test.inputs.push_back(tensor("initial_h", *layer.initial_h));
  return test;
}

}  // namespace

std::vector<TestCase> rnn_tests() {
  const std::string both = "bidirectional";
  const std::vector<RnnCase> cases{
      {"forward", 4, 3, 8, 12},
      {"reverse_with_lengths", 4, 3, 4, 8, "reverse", false, {4, 0, 2}},
      {"batch_first_with_state", 3, 5, 4, 8, both, true, {}, true},
      {"bidirectional_with_lengths_and_state", 3, 3, 8, 4, both, false, {1, 3, 0}, true},
      {"odd_sizes_batch_first_with_lengths", 3, 2, 5, 37, both, true, {2, 3}, true},
      {"hidden_200", 3, 1, 36, 200},
      {"hidden_1100", 2, 1, 4, 1100},
      {"clip_and_relu", 3, 2, 3, 5, both, false, {}, false, {{"Relu"}, {"Sigmoid"}}, 0.75},
      {"alphas_and_betas", 3, 2, 3, 5, both, false, {}, false, {{"LeakyRelu", {0.25}}, {"ScaledTanh", {1.5, 0.5}}}},
      {"second_takes_first_alpha", 3, 2, 3, 5, both, false, {}, false, {{"Softsign"}, {"Elu", {0.5}}}},
      {"both_take_betas", 3, 2, 3, 5, both, false, {}, false, {{"Affine", {0.5, 0.25}}, {"HardSigmoid", {0.3, 0.4}}}},
      {"threshold_and_softplus", 3, 2, 3, 5, both, false, {}, false, {{"ThresholdedRelu", {0.3}}, {"Softplus"}}},
      {"no_inputs", 2, 2, 0, 3},
      {"no_steps", 0, 2, 3, 3, "forward", false, {}, true},
  };
  std::vector<TestCase> tests;
  for (const RnnCase& c : cases) tests.push_back(rnn_test(c));
  return tests;
}

std::vector<BenchCase> rnn_benchmarks() {
  const std::vector<RnnCase> cases{
      {"", 16, 1, 32, 32},     {"", 32, 8, 64, 256},
      {"", 32, 4, 80, 102},    {"", 4, 2, 64, 512},
      {"", 16, 1, 64, 4096},   {"", 64, 1, 256, 2048},
      {"", 128, 1, 256, 1024}, {"-lengths", 64, 8, 256, 256, "forward", false, std::vector<double>(8, 64)},
      {"", 64, 8, 256, 256},   {"-batch-first", 64, 8, 256, 256, "forward", true},
  };
  const auto tensor = [](std::string port, Sizes shape) {
    return CaseTensor{std::move(port), DType::f32, {std::move(shape)}};
  };
  std::vector<BenchCase> benchmarks;
  for (const RnnCase& c : cases) {
    benchmarks.push_back(
        {formatted("s{}-b{}-i{}-h{}{}", c.steps, c.batch, c.inputs, c.hidden, c.name),
         c.attributes(),
         {tensor("x", c.laid_out({c.steps, c.batch, c.inputs})), tensor("w", {1, c.hidden, c.inputs}),
          tensor("r", {1, c.hidden, c.hidden}), tensor("b", {1, 2 * c.hidden})},
         {tensor("y", c.laid_out({c.steps, 1, c.batch, c.hidden})), tensor("y_h", c.laid_out({1, c.batch, c.hidden}))},
         2 * c.steps * c.batch * c.hidden * (c.inputs + c.hidden)});
    if (!c.lengths.empty()) benchmarks.back().inputs.push_back({"sequence_lens", DType::i32, {{c.batch}, c.lengths}});
  }
  return benchmarks;
}

}  // namespace treadle::exporter
