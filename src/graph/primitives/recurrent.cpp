#include "graph/primitives/recurrent.h"

#include <array>

namespace treadle::graph {
namespace {

/// `output`, whose first axis is the batch, as a tensor with the batch next to last.
kernels::Output with_batch_inside(const kernels::Output& output) {
  const AxisOrder axes = output.shape.size() == 4 ? AxisOrder{1, 2, 0, 3} : AxisOrder{1, 0, 2};
  const AxisOrder back = sym::inverse_permutation(axes);
  const Shape shape = sym::permuted(output.shape, axes);
  if (!output.strided) return {output.dtype, shape, back, false, output.store};
  const kernels::Strided& strided = *output.strided;
  return kernels::Output::to({strided.memory, strided.offset, sym::permuted(strided.strides, axes)}, shape, back);
}

}  // namespace

std::string_view Recurrent::name() const {
  constexpr std::array names{"rnn", "gru", "lstm"};
  return names.at(static_cast<size_t>(cell.kind));
}

void Recurrent::schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                         std::span<const kernels::Output> outputs) const {
  size_t next = 2;
  const auto optional_input = [&](bool given) { return given ? std::optional(inputs[next++]) : std::nullopt; };
  const auto output = [&](size_t position) {
    return batch_first ? with_batch_inside(outputs[position]) : outputs[position];
  };
  kernels::recurrent(recipe, {.cell = cell,
                              .directions = inputs[1].shape[0],
                              .forward_directions = direction == kernels::Direction::reverse ? 0 : 1,
                              .steps = inputs[0].shape[0],
                              .batch = inputs[0].shape[1],
                              .hidden = inputs[1].shape[2],
                              .projected = inputs[0],
                              .weights = inputs[1],
                              .parameters = optional_input(has_parameters),
                              .lengths = optional_input(has_lengths),
                              .initial_hidden = optional_input(has_initial_hidden),
                              .initial_memory = optional_input(has_initial_memory),
                              .sequence = output(0),
                              .final_hidden = output(1),
                              .final_memory = outputs.size() > 2 ? output(2) : kernels::Output{.wanted = false}});
}

kernel::Value SequenceLength::element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                                      const Condition& guard) const {
  const kernel::Value length = evaluator.element(node.input(0), at, guard);
  const std::string where = node.origin ? *node.origin + ": " : "";
  evaluator.report(((length < 0) | (length > steps)) & guard,
                   where + "a sequence length is negative, or more than the steps in the input");
  return cast(clamp(length, 0, steps), DType::i32);
}

}  // namespace treadle::graph
