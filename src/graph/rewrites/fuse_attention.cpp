#include <cmath>

#include "graph/known.h"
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
  const Node& unspread = value.node().as<Broadcast>() != nullptr ? value.node().input(0) : value.node();
  return reduce != nullptr && unspread.shape() == reduced.shape() && reduce->reducer == reducer &&
         reduce->axes == std::vector{whole.rank() - 1} && is_same(operand(reduced, 0), whole);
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

/// `scores` without a mask that puts a negative number in their place. `bias` gets that number there, and else 0.
Value without_filling_mask(const Value& scores, Value& bias) {
  if (!is_op(scores, Op::select)) return scores;
  for (const size_t side : {1, 2}) {
    if (!(uniform_value(operand(scores, side)).value_or(0) <= -1)) continue;
    std::vector<Value> inputs = scores.node().inputs;
    const Value zero = from_known({scores.dtype(), {}}, {to_known(Scalar::from_double(scores.dtype(), 0))});
    inputs[3 - side] = apply_primitive(Broadcast(), {zero}, scores.type());
    bias = make_node(scores.node().primitive, std::move(inputs), scores.type());
    return operand(scores, 3 - side);
  }
  return scores;
}

/// Whether the views that `value` ends in give each `group` of neighbouring heads the same elements.
bool repeats_heads(const Value& value, int64_t heads, int64_t group) {
  Coordinates at = position_symbols(value.shape());
  at.end()[-3] = sym::index_symbol("@head", heads / group) * group + sym::index_symbol("@copy", group);
  for (const Node* node = &value.node(); node->as<View>() != nullptr; node = &node->input(0)) {
    if (!node->as<View>()->has_source(at).always()) break;
    at = node->as<View>()->source(*node, at);
  }
  sym::Substitution symbols;
  for (const Expr& coordinate : at) collect_symbols(coordinate, symbols);
  return !symbols.contains("@copy");
}

/// Undoes the repetition with which exporters spell grouped queries, and gives the size of a group.
int share_heads(Value& keys, Value& values) {
  const int64_t heads = keys.rank() > 2 ? keys.shape().end()[-3].constant().value_or(1) : 1;
  for (int64_t group = heads; group > 1; --group) {
    if (heads % group != 0 || !repeats_heads(keys, heads, group) || !repeats_heads(values, heads, group)) continue;
    for (Value* value : {&keys, &values}) {
      TensorType type = value->type();
      type.shape.end()[-3] = heads / group;
      Coordinates at = position_symbols(type.shape);
      at.end()[-3] *= group;
      *value = apply_primitive(Reindex(at, true), {*value}, type);
    }
    return static_cast<int>(group);
  }
  return 1;
}

/// With more features no kernel keeps the scores on chip, and nothing is gained.
bool is_head_size(const Expr& features) { return features.constant() && within(features - 1, 256).always(); }

/// A product with one matrix on the right is traced as one tall product between reshapes. This gives that matrix for
/// each of a stack of `shape`.
Value repeated(const Value& matrix, Shape shape) {
  if (matrix.rank() == std::ssize(shape)) return matrix;
  std::ranges::copy(matrix.shape(), shape.end() - 2);
  return apply_primitive(Broadcast(), {matrix}, {matrix.dtype(), shape});
}

bool only_regroups_rows(const Value& value) {
  return value.node().as<Reshape>() != nullptr && value.rank() > 1 && operand(value, 0).rank() > 1 &&
         value.shape().back() == operand(value, 0).shape().back();
}

/// The queries and the keys of which `product` has the dot products; none if it is no product.
std::vector<Value> queries_and_keys(const Value& product, double& scale) {
  const bool is_tall = only_regroups_rows(product) && operand(product, 0).rank() == 2;
  const Value& matmul = is_tall ? operand(product, 0) : product;
  if (matmul.node().as<Matmul>() == nullptr || !is_head_size(operand(matmul, 0).shape().back())) return {};
  Value queries = without_factors(operand(matmul, 0), scale);
  Shape shape = product.shape();
  shape.back() = queries.shape().back();
  if (is_tall) queries = apply_primitive(Reshape(), {queries}, {queries.dtype(), shape});
  return {queries, swap_last_axes(repeated(without_factors(operand(matmul, 1), scale), shape))};
}

/// Such as one for positions and one for padding.
constexpr int most_biases = 2;

/// The ways to take `sum` as one term and the total of up to `most` others, which is empty for `sum` itself.
std::vector<std::pair<Value, Value>> readings_of_sum(const Value& sum, int most, DType narrowest) {
  std::vector<std::pair<Value, Value>> readings{{sum, {}}};
  for (size_t side = 0; side < 2 && most > 0 && is_op(sum, Op::add); ++side) {
    const Value& other = operand(sum, 1 - side);
    for (const auto& [term, rest] :
         readings_of_sum(without_float_casts(operand(sum, side), narrowest), most - 1, narrowest)) {
      if (rest && rest.dtype() != other.dtype()) continue;
      readings.emplace_back(term, rest ? make_node(sum.node().primitive, {rest, other}, sum.type()) : other);
    }
  }
  return readings;
}

Value try_fusing(const Value& result) {
  if (result.node().as<Matmul>() == nullptr || !is_head_size(result.shape().back())) return result;
  // Fusing may keep more precision than the operands have, but not skip a rounding to less.
  const auto uncast = [&](const Value& value) { return without_float_casts(value, operand(result, 1).dtype()); };
  kernels::AttentionOptions options;
  Value weights = uncast(operand(result, 0));
  const bool is_tall = result.rank() == 2 && only_regroups_rows(weights);
  if (is_tall) weights = uncast(operand(weights, 0));
  // PyTorch replaces the NaNs of a fully masked row.
  if (is_op(weights, Op::select) && is_op(operand(weights, 0), Op::is_nan) &&
      uniform_value(operand(weights, 1)) == 0.0 && is_same(operand(operand(weights, 0), 0), operand(weights, 2))) {
    options.zero_when_masked = true;
    weights = uncast(operand(weights, 2));
  }
  const Value input = softmax_input(weights);
  if (!input) return result;

  Value bias;
  const Value scores = uncast(without_filling_mask(without_causal_mask(uncast(input), options.causal), bias));
  options.bias_replaces = static_cast<bool>(bias);
  for (const auto& [term, added] : readings_of_sum(scores, bias ? 0 : most_biases, operand(result, 1).dtype())) {
    options.scale = 1;
    const Value product = uncast(without_factors(term, options.scale));
    std::vector<Value> inputs = queries_and_keys(product, options.scale);
    if (inputs.empty() || product.dtype() != result.dtype()) continue;
    TensorType type{result.dtype(), scores.shape()};
    type.shape.back() = result.shape().back();
    inputs.push_back(repeated(operand(result, 1), type.shape));
    options.group = share_heads(inputs[1], inputs[2]);
    if (bias || added) inputs.push_back(bias ? bias : added);
    const Value fused = apply_primitive(Attention(options), std::move(inputs), is_tall ? type : result.type());
    return is_tall ? apply_primitive(Reshape(), {fused}, result.type()) : fused;
  }
  return result;
}

}  // namespace

std::vector<Value> fuse_attention(const std::vector<Value>& outputs) {
  return transform(outputs, [](const Value& value, const Node&) { return try_fusing(value); });
}

}  // namespace treadle::graph
