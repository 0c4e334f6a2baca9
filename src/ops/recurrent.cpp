#include "ops/recurrent.h"

#include "base/error.h"
#include "graph/primitives/recurrent.h"
#include "ops/elementwise.h"
#include "ops/marks.h"
#include "ops/matmul.h"
#include "ops/views.h"

namespace treadle::ops {
namespace {

struct Sizes {
  Expr steps;
  Expr batch;
  int directions;
  int64_t hidden;
  int64_t gate_rows;
};

Cell completed(Cell cell, int directions) {
  const int count = cell.activation_count();
  if (cell.activations.empty()) {
    for (int i = 0; i < count * directions; ++i)
      cell.activations.push_back({count > 1 && i % count == 0 ? Activation::Kind::sigmoid : Activation::Kind::tanh});
  }
  require(std::ssize(cell.activations) == int64_t{count} * directions, "expected {} activations, got {}",
          count * directions, cell.activations.size());
  require(!cell.clip || *cell.clip >= 0, "clip must be at least 0, got {}", cell.clip.value_or(0));
  return cell;
}

Sizes sizes_of(const RecurrentInputs& inputs, const RecurrentOptions& options) {
  require(inputs.x && inputs.w && inputs.r, "X, W and R must be given");
  require(is_float(inputs.x.dtype()), "X must have a floating-point type, got {}", inputs.x.dtype());
  require(inputs.x.rank() == 3, "X must have 3 axes, got shape {}", describe(inputs.x.shape()));
  require(inputs.r.rank() == 3, "R must have 3 axes, got shape {}", describe(inputs.r.shape()));
  const int64_t hidden = hints().fix(inputs.r.shape()[2]);
  return {inputs.x.shape()[options.batch_first ? 1 : 0], inputs.x.shape()[options.batch_first ? 0 : 1],
          options.direction == Direction::bidirectional ? 2 : 1, hidden, hidden * options.cell.gates()};
}

/// The inputs with their shapes in terms of `sizes`, and with the batch as the second axis of the states.
RecurrentInputs conformed(RecurrentInputs inputs, const RecurrentOptions& options, const Sizes& sizes) {
  const auto check = [&](Value& input, const Shape& shape, std::string_view name) {
    if (!input) return;
    require(input.dtype() == inputs.x.dtype(), "{} must be {} like X, got {}", name, inputs.x.dtype(), input.dtype());
    input = conform(input, shape, name);
  };
  const auto check_state = [&](Value& state, std::string_view name) {
    if (!options.batch_first) return check(state, {sizes.directions, sizes.batch, sizes.hidden}, name);
    check(state, {sizes.batch, sizes.directions, sizes.hidden}, name);
    if (state) state = swap_axes(state, 0, 1);
  };
  require(options.cell.kind == Cell::Kind::lstm || (!inputs.initial_c && !inputs.peepholes),
          "only an LSTM has a cell state and peepholes");
  check(inputs.r, {sizes.directions, sizes.gate_rows, sizes.hidden}, "R");
  check(inputs.w, {sizes.directions, sizes.gate_rows, inputs.x.shape()[2]}, "W");
  check(inputs.bias, {sizes.directions, 2 * sizes.gate_rows}, "B");
  check(inputs.peepholes, {sizes.directions, 3 * sizes.hidden}, "P");
  check_state(inputs.initial_h, "initial_h");
  check_state(inputs.initial_c, "initial_c");
  if (inputs.lengths) {
    require(inputs.lengths.dtype() == DType::i32 || inputs.lengths.dtype() == DType::i64,
            "sequence_lens must be int32 or int64, got {}", inputs.lengths.dtype());
    inputs.lengths =
        apply_primitive(graph::SequenceLength(sizes.steps), {conform(inputs.lengths, {sizes.batch}, "sequence_lens")},
                        {DType::i32, {sizes.batch}});
  }
  return inputs;
}

/// The input's product for all steps, plus the input's bias and the first `summed_rows` of the recurrent one.
Value project(const RecurrentInputs& inputs, const Sizes& sizes, int64_t summed_rows) {
  const int64_t columns = sizes.directions * sizes.gate_rows;
  Value product = inputs.product ? inputs.product
                                 : matmul(inputs.x, swap_axes(reshape(inputs.w, {columns, inputs.x.shape()[2]}), 0, 1));
  if (!inputs.bias) return product;
  const Value recurrent_bias =
      pad(slice(inputs.bias, 1, sizes.gate_rows, summed_rows), {0, 0}, {0, sizes.gate_rows - summed_rows});
  return product + reshape(slice(inputs.bias, 1, 0, sizes.gate_rows) + recurrent_bias, {columns});
}

}  // namespace

std::vector<Value> recurrent(const RecurrentInputs& given, const RecurrentOptions& options) {
  const Sizes sizes = sizes_of(given, options);
  const RecurrentInputs inputs = conformed(given, options, sizes);
  const bool resets_bias = options.cell.kind == Cell::Kind::gru && options.cell.linear_before_reset && inputs.bias;
  const Value projected = project(inputs, sizes, resets_bias ? 2 * sizes.hidden : sizes.gate_rows);

  std::vector<Value> operands{options.batch_first ? swap_axes(projected, 0, 1) : projected, inputs.r};
  const auto add_if_given = [&](const Value& operand) {
    if (operand) operands.push_back(operand);
    return static_cast<bool>(operand);
  };
  const auto layer = std::make_shared<graph::Recurrent>();
  layer->cell = completed(options.cell, sizes.directions);
  layer->direction = options.direction;
  layer->batch_first = options.batch_first;
  layer->has_parameters =
      add_if_given(resets_bias ? slice(inputs.bias, 1, 5 * sizes.hidden, sizes.hidden) : inputs.peepholes);
  layer->has_lengths = add_if_given(inputs.lengths);
  layer->has_initial_hidden = add_if_given(inputs.initial_h);
  layer->has_initial_memory = add_if_given(inputs.initial_c);

  const Shape sequence = options.batch_first ? Shape{sizes.batch, sizes.steps, sizes.directions, sizes.hidden}
                                             : Shape{sizes.steps, sizes.directions, sizes.batch, sizes.hidden};
  const Shape state = options.batch_first ? Shape{sizes.batch, sizes.directions, sizes.hidden}
                                          : Shape{sizes.directions, sizes.batch, sizes.hidden};
  std::vector<TensorType> results(options.cell.kind == Cell::Kind::lstm ? 3 : 2, {inputs.x.dtype(), state});
  results[0].shape = sequence;
  return known_as("recurrent", operands, graph::make_results(layer, operands, std::move(results)), *layer);
}

}  // namespace treadle::ops
