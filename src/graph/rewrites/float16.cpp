// A value that a product reads must fit in float16 anyway, so it is rounded where it is made and all its readers share
// that one copy. It appears as a widening cast, which fusion leaves to each reader.
#include "graph/rewrites/float16.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "graph/node_map.h"
#include "graph/primitives/attention.h"
#include "graph/primitives/elementwise.h"
#include "graph/primitives/indexing.h"
#include "graph/primitives/leaves.h"
#include "graph/primitives/pool.h"
#include "graph/primitives/products.h"
#include "graph/primitives/quantized.h"
#include "graph/primitives/views.h"
#include "graph/rewrites/match.h"
#include "graph/rewrites/rewrites.h"

namespace treadle::graph {
namespace {

/// Whether each of its elements is one of its inputs', or zero.
bool only_moves(const Node& node) {
  const auto* pool = node.as<Pool>();
  return node.as<View>() != nullptr || node.as<Concat>() != nullptr ||
         (pool != nullptr && pool->statistic == kernels::PoolStatistic::max);
}

bool moves_every_element(const Node& node) {
  return only_moves(node) && node.as<Reindex>() == nullptr && node.as<Pool>() == nullptr;
}

/// Whether it is made of weights, of which one is finite only in float32.
bool has_oversized_weight(const Node& node) {
  if (node.reads_arguments || node.type.dtype != DType::f32) return false;
  if (only_moves(node))
    return std::ranges::any_of(node.inputs, [](const Value& input) { return has_oversized_weight(input.node()); });
  const auto* constant = node.as<Constant>();
  if (constant == nullptr) return false;
  constexpr float largest_float16 = 65504;
  bool found = false;
  for (size_t at = 0; at < constant->bytes.view.size(); at += sizeof(float)) {
    float weight = 0;
    std::memcpy(&weight, constant->bytes.view.data() + at, sizeof weight);
    found |= std::abs(weight) > largest_float16 && std::isfinite(weight);
  }
  return found;
}

/// How many of its first inputs become float16.
size_t narrow_operands(const Node& node) {
  if (node.type.dtype != DType::f32 || !node.reads_arguments) return 0;
  if (node.as<QuantizedMatmul>() != nullptr) return node.input(0).type.dtype == DType::f32 ? 1 : 0;
  // Shallow products gain nothing from matrix units, and tend to be geometry, such as positions times frequencies.
  const bool is_deep_product = node.as<Matmul>() != nullptr && !(node.input(0).shape().back() < 8).always();
  const size_t count = node.as<Attention>() != nullptr ? 3 : is_deep_product || node.as<Conv>() != nullptr ? 2 : 0;
  const auto stays_wide = [](const Value& input) {
    return input.dtype() != DType::f32 || has_oversized_weight(input.node());
  };
  return std::ranges::any_of(std::span(node.inputs).first(count), stays_wide) ? 0 : count;
}

struct Narrowing {
  size_t operands = 0;
  bool read_whole = false;  ///< Every element reaches a product.
  bool read_in_part = false;
  bool read_otherwise = false;

  bool is_rounded() const { return read_whole || (read_in_part && !read_otherwise); }
};

NodeMap<Narrowing> plan_narrowing(const std::vector<Value>& outputs) {
  NodeMap<Narrowing> plans;
  for (const Value& output : outputs) plans[&output.node()].read_otherwise = true;
  const std::vector<const Node*> nodes = topological_order(outputs);
  for (size_t i = nodes.size(); i-- > 0;) {
    const Node& node = *nodes[i];
    Narrowing& own = plans[&node];
    own.operands = narrow_operands(node);
    for (size_t position = 0; position < node.inputs.size(); ++position) {
      Narrowing& input = plans[&node.input(position)];
      if (position < own.operands || (own.read_whole && moves_every_element(node))) {
        input.read_whole = true;
      } else {
        (own.is_rounded() && only_moves(node) ? input.read_in_part : input.read_otherwise) = true;
      }
    }
  }
  return plans;
}

Value cast_to(DType dtype, const Value& value) {
  return apply_primitive(Elementwise(ir::Op::cast), {value}, {dtype, value.shape()});
}

bool is_widened(const Value& value) {
  return value.dtype() == DType::f32 && is_op(value, ir::Op::cast) && operand(value, 0).dtype() == DType::f16;
}

Value narrowed(const Value& value) { return is_widened(value) ? operand(value, 0) : cast_to(DType::f16, value); }

Value with_narrow_inputs(const Node& node, size_t count, DType result) {
  std::vector<Value> inputs = node.inputs;
  for (Value& input : std::span(inputs).first(count)) input = narrowed(input);
  return make_node(node.primitive, std::move(inputs), {result, node.shape()});
}

}  // namespace

std::vector<Value> narrow_to_float16(const std::vector<Value>& outputs) {
  const auto plans = plan_narrowing(outputs);
  return transform(outputs, [&](const Value& value, const Node& original) {
    const Node& node = value.node();
    if (only_moves(node) && std::ranges::all_of(node.inputs, is_widened))
      return cast_to(DType::f32, with_narrow_inputs(node, node.inputs.size(), DType::f16));
    const Narrowing& plan = plans.at(&original);
    const Value result = plan.operands > 0 ? with_narrow_inputs(node, plan.operands, DType::f32) : value;
    return plan.is_rounded() && !is_widened(result) ? cast_to(DType::f32, narrowed(result)) : result;
  });
}

}  // namespace treadle::graph
