#include <algorithm>

#include "graph/node_map.h"
#include "graph/primitives/elementwise.h"
#include "graph/primitives/indexing.h"
#include "graph/primitives/products.h"
#include "graph/primitives/quantized.h"
#include "graph/primitives/views.h"
#include "graph/rewrites/match.h"
#include "graph/rewrites/rewrites.h"

namespace treadle::graph {
namespace {

/// x * weights + bias, where only x varies.
struct Layer {
  const Node* end;  ///< The addition.
  Value product;
  Value bias;
};

struct Siblings {
  std::vector<Layer> layers;
  Value merged;
};

Value without_reshape(const Value& value) { return value.node().as<Reshape>() != nullptr ? operand(value, 0) : value; }

/// A product by one matrix of weights, which may be codes with parameters for each column. Columns are axis 1.
bool is_linear(const Node& node) {
  const bool is_coded = node.as<QuantizedMatmul>() != nullptr && node.shape()[0] == 1;
  const auto is_weight = [&](const Value& input) {
    return input.rank() == (is_coded ? 3 : 2) && !input.node().reads_arguments;
  };
  return (is_coded || node.as<Matmul>() != nullptr) &&
         std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_weight);
}

bool are_alike(const Node& a, const Node& b) {
  const auto format = [](const Node& node) {
    const auto* quantized = node.as<QuantizedMatmul>();
    return quantized != nullptr ? std::pair(quantized->bits, quantized->block) : std::pair(0, 0);
  };
  return format(a) == format(b) && std::ranges::equal(a.inputs, b.inputs, {}, &Value::dtype, &Value::dtype) &&
         a.inputs[0].shape() == b.inputs[0].shape();
}

std::optional<Layer> as_layer(const Node& node) {
  const auto* elementwise = node.as<Elementwise>();
  if (elementwise == nullptr || elementwise->op != ir::Op::add) return std::nullopt;
  for (const size_t side : {0, 1}) {
    const Value product = without_reshape(node.inputs[side]);
    const Value& spread = node.inputs[1 - side];
    if (!is_linear(product.node())) continue;
    if (spread.node().reads_arguments || spread.node().as<Broadcast>() == nullptr ||
        node.shape().back() != product.shape().back())
      continue;
    const Value& bias = operand(spread, 0);
    // Slices of the merged product must stay aligned for vector accesses.
    if (bias.shape() == Shape{product.shape().back()} && bias.size().constant() && is_multiple(bias.size(), 8))
      return Layer{&node, product, bias};
  }
  return std::nullopt;
}

Value merge(const Value& x, const std::vector<Layer>& layers) {
  std::vector<Value> biases;
  Expr columns = 0;
  for (const Layer& layer : layers) {
    biases.push_back(layer.bias);
    columns += layer.bias.size();
  }
  const Node& first = layers[0].product.node();
  std::vector<Value> operands{x};
  for (size_t position = 1; position < first.inputs.size(); ++position) {
    std::vector<Value> parts;
    for (const Layer& layer : layers) parts.push_back(operand(layer.product, position));
    TensorType joined = parts[0].type();
    joined.shape[1] = columns;
    operands.push_back(apply_primitive(Concat(1), parts, joined));
  }
  TensorType type = first.type;
  type.shape.back() = columns;
  const Value product = make_node(first.primitive, operands, type);
  const Value bias = apply_primitive(Broadcast(), {apply_primitive(Concat(0), biases, {type.dtype, {columns}})}, type);
  return apply_primitive(Elementwise(ir::Op::add), {product, bias}, type);
}

}  // namespace

std::vector<Value> merge_sibling_products(const std::vector<Value>& outputs, const ir::Capabilities& capabilities) {
  // It pays by filling a GPU's tiles with one launch. Without matrix units, the lost epilogues cost more than that
  // gains.
  if (capabilities.matrix_shapes.empty()) return outputs;
  constexpr size_t most_siblings = 4;
  NodeMap<Siblings> by_input;
  NodeMap<Siblings*> by_end;
  for (const Node* node : topological_order(outputs)) {
    const auto layer = as_layer(*node);
    if (!layer) continue;
    const Value& x = operand(layer->product, 0);
    Siblings& siblings = by_input[&without_reshape(x).node()];
    const bool agrees = siblings.layers.empty() || are_alike(siblings.layers[0].product.node(), layer->product.node());
    if (!agrees || siblings.layers.size() == most_siblings) continue;
    siblings.layers.push_back(*layer);
    by_end[node] = &siblings;
  }

  return transform(outputs, [&](const Value& value, const Node& original) {
    if (!by_end.contains(&original) || by_end[&original]->layers.size() < 2) return value;
    Siblings& siblings = *by_end[&original];
    const Value product = as_layer(value.node())->product;
    if (!siblings.merged) siblings.merged = merge(operand(product, 0), siblings.layers);
    Coordinates at = position_symbols(product.shape());
    for (auto layer = siblings.layers.begin(); layer->end != &original; ++layer) at.back() += layer->bias.size();
    return apply_primitive(Reshape(), {apply_primitive(Reindex(at, true), {siblings.merged}, product.type())},
                           value.type());
  });
}

}  // namespace treadle::graph
