#include <cmath>

#include "graph/primitives/attention.h"
#include "graph/primitives/leaves.h"
#include "graph/primitives/products.h"
#include "graph/primitives/reduce.h"
#include "graph/primitives/views.h"
#include "graph/rewrites/match.h"
#include "graph/rewrites/rewrites.h"

namespace treadle::graph {
namespace {

using ir::Op;

/// Whether `value` spreads the reduction of each row of `whole`.
bool is_row_reduction(const Value& value, kernels::Reducer reducer, const Value& whole) {
  const Value reduced = without_spreading(value);
  const auto* reduce = reduced.node().as<Reduce>();
  return reduce != nullptr && reduce->reducer == reducer && reduce->axes == std::vector{whole.rank() - 1} &&
         is_same(operand(reduced, 0), whole);
}

/// What `weights` is the softmax of, along its last axis; empty if it is none.
Value softmax_input(const Value& weights) {
  if (!is_op(weights, Op::multiply) || weights.node().input(1).as<Broadcast>() == nullptr) return {};
  const Value& powers = operand(weights, 0);
  const Value& reciprocal = operand(operand(weights, 1), 0);
  if (!is_op(powers, Op::exp) || !is_op(reciprocal, Op::divide) || uniform_value(operand(reciprocal, 0)) != 1.0)
    return {};
  const Value& shifted = operand(powers, 0);
  const bool matches = is_op(shifted, Op::subtract) &&
                       is_row_reduction(operand(reciprocal, 1), kernels::Reducer::sum, powers) &&
                       is_row_reduction(operand(shifted, 1), kernels::Reducer::max, operand(shifted, 0));
  return matches ? operand(shifted, 0) : Value();
}

/// `value` without the constant factors that it ends in, which go into `scale`.
Value without_factors(Value value, double& scale) {
  while (is_op(value, Op::multiply) || is_op(value, Op::divide)) {
    const bool divides = is_op(value, Op::divide);
    const size_t side = !divides && uniform_value(operand(value, 0)) ? 0 : 1;
    const auto factor = uniform_value(operand(value, side));
    if (!factor || !std::isnormal(*factor)) break;
    scale = divides ? scale / *factor : scale * *factor;
    value = Value(operand(value, 1 - side));
  }
  return value;
}

/// `scores` without a mask that hides exactly the keys after each query's own.
Value without_causal_mask(const Value& scores, bool& causal) {
  if (!is_op(scores, Op::select) || uniform_value(operand(scores, 2)) != -HUGE_VAL) return scores;
  const Value mask =
      scores.node().input(0).as<Broadcast>() != nullptr ? operand(operand(scores, 0), 0) : operand(scores, 0);
  const Value square = without_spreading(mask);
  const auto* formula = square.node().as<Formula>();
  if (formula == nullptr || square.rank() != 2 || mask.rank() < 2 ||
      !std::equal(square.shape().begin(), square.shape().end(), mask.shape().end() - 2) ||
      !std::equal(square.shape().begin(), square.shape().end(), scores.shape().end() - 2)) {
    return scores;
  }
  const Coordinates at = position_symbols(square.shape());
  causal = Condition(formula->formula) == (at[1] <= at[0] + square.shape()[1] - square.shape()[0]);
  return causal ? operand(scores, 1) : scores;
}

Value swap_last_axes(const Value& value) {
  AxisOrder axes = sym::row_major_order(value.rank());
  std::swap(axes.end()[-1], axes.end()[-2]);
  return apply_primitive(Transpose(axes), {value}, {value.dtype(), sym::permuted(value.shape(), axes)});
}

Value try_fusing(const Value& result, const ir::Capabilities& capabilities) {
  if (result.node().as<Matmul>() == nullptr) return result;
  kernels::AttentionOptions options;
  Value weights = without_float_casts(operand(result, 0));
  // PyTorch replaces the NaNs of a fully masked row.
  if (is_op(weights, Op::select) && is_op(operand(weights, 0), Op::is_nan) &&
      uniform_value(operand(weights, 1)) == 0.0 && is_same(operand(operand(weights, 0), 0), operand(weights, 2))) {
    options.zero_when_masked = true;
    weights = without_float_casts(operand(weights, 2));
  }
  const Value input = softmax_input(weights);
  if (!input) return result;

  const Value scores = without_float_casts(without_causal_mask(without_float_casts(input), options.causal));
  const bool has_bias = is_op(scores, Op::add);
  for (size_t side = 0; side < (has_bias ? 2 : 1); ++side) {
    options.scale = 1;
    const Value product = without_float_casts(
        without_factors(has_bias ? without_float_casts(operand(scores, side)) : scores, options.scale));
    if (product.node().as<Matmul>() == nullptr || product.dtype() != result.dtype()) continue;
    std::vector<Value> inputs{without_factors(operand(product, 0), options.scale),
                              swap_last_axes(without_factors(operand(product, 1), options.scale)), operand(result, 1)};
    if (!kernels::has_fused_attention(result.dtype(), inputs[1].shape().back(), inputs[2].shape().back(), capabilities))
      break;
    if (has_bias) inputs.push_back(operand(scores, 1 - side));
    return apply_primitive(Attention(options), std::move(inputs), result.type());
  }
  return result;
}

}  // namespace

std::vector<Value> fuse_attention(const std::vector<Value>& outputs, const ir::Capabilities& capabilities) {
  if (!capabilities.known_fragment_layout) return outputs;
  return transform(outputs, [&](const Value& value, const Node&) { return try_fusing(value, capabilities); });
}

}  // namespace treadle::graph
