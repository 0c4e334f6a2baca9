#include "ops/recurrent.h"

#include "base/error.h"
#include "nn/operands.h"
#include "ops/indexing.h"
#include "ops/views.h"
#include "treadle/array.h"

namespace treadle::nn {
namespace {

using Values = std::vector<ops::Value>;

/// One for each direction, stacked, with PyTorch's gates in ONNX's order.
ops::Value stack_gates(Cell cell, Values directions, DType dtype) {
  const std::vector<int> order = cell == Cell::lstm  ? std::vector{0, 3, 1, 2}
                                 : cell == Cell::gru ? std::vector{1, 0, 2}
                                                     : std::vector{0};
  for (ops::Value& rows : directions) {
    require(rows.rank() > 0, "a weight must have an axis");
    const Values gates = ops::split(rows, std::vector(order.size(), rows.shape()[0] / order.size()), 0);
    Values moved;
    for (const int gate : order) moved.push_back(gates[gate]);
    rows = ops::expand_dims(ops::concat(moved, 0), {0});
  }
  return ops::cast(ops::concat(directions, 0), dtype);
}

Values recurrent_layer(Cell cell, const ops::Value& x, const Values& input_weights, const Values& hidden_weights,
                       const Values& input_biases, const Values& hidden_biases, const Values& initial, DType dtype) {
  const bool is_bidirectional = input_weights.size() == 2;
  ops::RecurrentOptions options{.direction =
                                    is_bidirectional ? ops::Direction::bidirectional : ops::Direction::forward};
  options.cell.kind = cell == Cell::lstm  ? ops::Cell::Kind::lstm
                      : cell == Cell::gru ? ops::Cell::Kind::gru
                                          : ops::Cell::Kind::rnn;
  options.cell.linear_before_reset = cell == Cell::gru;
  if (cell == Cell::rnn_relu) options.cell.activations.assign(input_weights.size(), {ops::Activation::Kind::relu});
  Values results = ops::recurrent(
      {.x = ops::cast(x, dtype),
       .w = stack_gates(cell, input_weights, dtype),
       .r = stack_gates(cell, hidden_weights, dtype),
       .bias = ops::concat({stack_gates(cell, input_biases, dtype), stack_gates(cell, hidden_biases, dtype)}, 1),
       .initial_h = ops::cast(initial[0], dtype),
       .initial_c = cell == Cell::lstm ? ops::cast(initial[1], dtype) : ops::Value()},
      options);
  const ops::Shape shape = results[0].shape();
  results[0] = ops::reshape(ops::swap_axes(results[0], 1, 2), {shape[0], shape[2], shape[1] * shape[3]});
  return results;
}

std::vector<Tensor> first_states(Cell cell, const Tensor& x, const Tensor& hidden_weight, std::vector<Tensor> initial,
                                 int64_t count) {
  require(x.shape().size() == 3 && x.shape()[0] > 0,
          "expected at least one step of a batch of features, got the shape {}", x.shape());
  require(hidden_weight.shape().size() == 2, "the hidden weights must be a matrix, got the shape {}",
          hidden_weight.shape());
  const size_t states = cell == Cell::lstm ? 2 : 1;
  const Shape shape{count, x.shape()[1], hidden_weight.shape()[1]};
  if (initial.empty()) initial.assign(states, zeros(shape, {hidden_weight.dtype(), hidden_weight.device()}));
  require(initial.size() == states, "expected {} initial states, got {}", states, initial.size());
  for (const Tensor& state : initial)
    require(state.shape() == shape, "an initial state must have shape {}, got {}", shape, state.shape());
  return initial;
}

}  // namespace

std::vector<Tensor> recurrent(Cell cell, const Tensor& x, const NamedTensors& weights,
                              const std::vector<Tensor>& initial, const RecurrentOptions& options) {
  require(options.layers > 0, "recurrent: there must be a layer, got {}", options.layers);
  const int64_t directions = options.bidirectional ? 2 : 1;
  const Tensor& hidden_weight = weight_named(weights, "weight_hh_l0");
  Tensor sequence = array::beside(x, hidden_weight);
  if (options.batch_first) sequence = swapaxes(sequence, 0, 1);
  const std::vector<Tensor> first = with_context(
      "recurrent", [&] { return first_states(cell, sequence, hidden_weight, initial, options.layers * directions); });
  const Tensor no_bias = zeros({hidden_weight.shape()[0]}, {hidden_weight.dtype(), hidden_weight.device()});

  std::vector<std::vector<Tensor>> last(first.size());
  for (int64_t layer = 0; layer < options.layers; ++layer) {
    const auto named = [&](const std::string& prefix) {
      std::vector<Tensor> each;
      for (int64_t direction = 0; direction < directions; ++direction) {
        const std::string name = prefix + layer_suffix(layer, direction);
        each.push_back(name.starts_with("bias") ? bias_named(weights, name).value_or(no_bias)
                                                : weight_named(weights, name));
      }
      return each;
    };
    std::vector<Tensor> states;
    for (const Tensor& state : first)
      states.push_back(
          index(array::beside(state, hidden_weight), {Slice{layer * directions, (layer + 1) * directions}}));
    const std::vector<Tensor> results =
        lazy::defer("recurrent", recurrent_layer, cell, sequence, named("weight_ih"), named("weight_hh"),
                    named("bias_ih"), named("bias_hh"), states, product_type(sequence, hidden_weight));
    sequence = results[0];
    for (size_t i = 0; i < last.size(); ++i) last[i].push_back(results[i + 1]);
  }
  std::vector results{options.batch_first ? swapaxes(sequence, 0, 1) : sequence};
  for (const std::vector<Tensor>& layers : last) results.push_back(concat(layers));
  return results;
}

}  // namespace treadle::nn
