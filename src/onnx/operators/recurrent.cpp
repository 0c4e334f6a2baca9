#include "onnx/operators/recurrent.h"

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "onnx/operators/groups.h"
#include "onnx/operators/recurrent_activations.h"

namespace treadle::onnx {
namespace {

using ops::Cell;

/// Exporters differ in their capitals.
const NamedActivation& find_activation(std::string_view name) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  std::vector<std::string_view> names;
  for (const NamedActivation& activation : named_activations) {
    if (std::ranges::equal(name, activation.name, {}, lower, lower)) return activation;
    names.push_back(activation.name);
  }
  fail("an activation must be one of {}, got '{}'", join(names), name);
}

/// Only the activations that have an alpha or a beta take one from its list.
std::vector<Activation> activations_of(const Call& call) {
  const std::vector<double> alphas = call.reals("activation_alpha");
  const std::vector<double> betas = call.reals("activation_beta");
  auto alpha = alphas.begin();
  auto beta = betas.begin();
  std::vector<Activation> activations;
  for (const std::string_view name : call.texts("activations")) {
    const NamedActivation& named = find_activation(name);
    Activation& activation = activations.emplace_back(named.defaults);
    if (named.parameters >= 1 && alpha != alphas.end()) activation.alpha = *alpha++;
    if (named.parameters >= 2 && beta != betas.end()) activation.beta = *beta++;
  }
  return activations;
}

template <Cell::Kind kind>
Results recurrent(Call& call) {
  const ops::RecurrentInputs inputs{call.input(0),          call.input(1),          call.input(2),
                                    call.optional_input(3), call.optional_input(4), call.optional_input(5),
                                    call.optional_input(6), call.optional_input(7)};
  if (call.has_attribute("hidden_size") && inputs.r.rank() == 3) {
    const int64_t hidden = call.integer("hidden_size");
    require(hints().decide(equal(inputs.r.shape()[2], hidden)), "hidden_size is {}, but R has shape {}", hidden,
            ops::describe(inputs.r.shape()));
  }
  const std::vector<Value> results = ops::recurrent(inputs, recurrent_options(call, kind));
  return {results.begin(), results.end()};
}

}  // namespace

ops::RecurrentOptions recurrent_options(const Call& call, Cell::Kind kind) {
  const int64_t layout = call.integer("layout", 0);
  require(layout == 0 || layout == 1, "layout must be 0 or 1, got {}", layout);
  ops::RecurrentOptions options{
      .cell = {.kind = kind,
               .activations = activations_of(call),
               .clip = call.has_attribute("clip") ? std::optional(call.real("clip")) : std::nullopt,
               .linear_before_reset = call.flag("linear_before_reset"),
               .input_forget = call.flag("input_forget")},
      .direction = static_cast<ops::Direction>(call.choice("direction", {"forward", "reverse", "bidirectional"})),
      .batch_first = layout == 1};
  // The standard's default for the RNN lists two activations whatever the direction, and models copy it.
  if (kind == Cell::Kind::rnn && options.direction != ops::Direction::bidirectional &&
      options.cell.activations.size() == 2)
    options.cell.activations.pop_back();
  return options;
}

void add_recurrent(Registry& registry) {
  registry.add("RNN", recurrent<Cell::Kind::rnn>);
  registry.add("GRU", recurrent<Cell::Kind::gru>);
  registry.add("LSTM", recurrent<Cell::Kind::lstm>);
}

}  // namespace treadle::onnx
