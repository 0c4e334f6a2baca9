#include "graph/rewrites/split_weights.h"

#include <algorithm>

#include "base/math.h"
#include "graph/primitives/elementwise.h"
#include "graph/primitives/indexing.h"
#include "graph/primitives/leaves.h"
#include "graph/primitives/products.h"
#include "graph/primitives/views.h"
#include "graph/rewrites/rewrites.h"

namespace treadle::graph {
namespace {

/// Pieces start on a multiple of this many rows, and so on a whole byte and a whole vector.
constexpr int64_t row_granule = 16;

/// The elements of `data` as the rows of `type`, joined from pieces of at most `limit` bytes.
Value in_pieces(const SharedBytes& data, const TensorType& type, int64_t limit) {
  const int64_t rows = sym::constant_of(type.shape[0]);
  const int64_t row_length = sym::constant_of(sym::product(type.shape)) / rows;
  const int64_t granule_bytes = byte_size(type.dtype, row_granule * row_length);
  if (granule_bytes > limit)
    return apply_primitive(Reshape(), {in_pieces(data, {type.dtype, {rows * row_length}}, limit)}, type);

  const int64_t granules = ceil_div(rows, row_granule);
  const int64_t piece_rows = ceil_div(granules, ceil_div(granules, limit / granule_bytes)) * row_granule;
  std::vector<Value> pieces;
  for (int64_t first = 0; first < rows; first += piece_rows) {
    const int64_t count = std::min(piece_rows, rows - first);
    TensorType piece = type;
    piece.shape[0] = count;
    const std::string_view bytes =
        data.view.substr(byte_size(type.dtype, first * row_length), byte_size(type.dtype, count * row_length));
    pieces.push_back(apply_primitive(Constant(data.slice(bytes)), {}, std::move(piece)));
  }
  return apply_primitive(Concat(0), std::move(pieces), type);
}

/// Gathers from one piece at a time, so that fusion can cut between them when a kernel cannot bind them all. Each
/// gather sees the whole shape, which keeps the meaning of negative and wrong indices.
Value gather_by_piece(const Node& gather) {
  const Value& whole = gather.inputs[0];
  const auto gather_from = [&](const Value& data) {
    std::vector<Value> inputs = gather.inputs;
    inputs[0] = data;
    return make_node(gather.primitive, std::move(inputs), {data.dtype(), gather.shape()});
  };
  Value chosen;
  Coordinates in_piece = position_symbols(whole.shape());
  for (const Value& piece : whole.node().inputs) {
    const Condition inside = within(in_piece[0], piece.shape()[0]);
    const Value found = gather_from(apply_primitive(Reindex(in_piece, inside), {piece}, whole.type()));
    const Value is_here =
        gather_from(apply_primitive(Formula(inside.indicator()), {}, {DType::boolean, whole.shape()}));
    chosen = chosen ? apply_primitive(Elementwise(ir::Op::select), {is_here, found, chosen}, gather.type) : found;
    in_piece[0] = in_piece[0] - piece.shape()[0];
  }
  return chosen;
}

/// A product keeps a packed copy of its weight, which must fit too. `axis` is 0 to split the rows of the left operand
/// and the result, or 1 for the columns of the right operand and the result.
Value multiply_by_parts(const Node& product, int axis, int64_t limit) {
  const Value& weight = product.inputs[axis];
  const int64_t lines = sym::constant_of(weight.shape()[axis]);
  const int64_t line_bytes = byte_size(compute_type(weight.dtype()), sym::constant_of(weight.shape()[1 - axis]));
  // Half the limit leaves room for the padding of tiles.
  const int64_t part_lines = floor_power_of_two(std::max<int64_t>(limit / 2 / line_bytes, 1));
  Value joined;
  for (int64_t first = 0; first < lines; first += part_lines) {
    TensorType part = weight.type();
    TensorType result = product.type;
    part.shape[axis] = result.shape[axis] = std::min(part_lines, lines - first);
    Coordinates source = position_symbols(part.shape);
    source[axis] += first;
    std::vector<Value> operands = product.inputs;
    operands[axis] = apply_primitive(Reindex(source, true), {weight}, part);
    const Value next = make_node(product.primitive, std::move(operands), result);
    result.shape[axis] += first;
    joined = joined ? apply_primitive(Concat(axis), {joined, next}, result) : next;
  }
  return joined;
}

}  // namespace

bool is_oversized_weight(const Node& node, const ir::Capabilities& capabilities) {
  if (node.reads_arguments) return false;
  const std::optional<int64_t> elements = sym::product(node.shape()).constant();
  return elements && static_cast<double>(*elements) * bit_width(node.type.dtype) / 8 >
                         static_cast<double>(capabilities.max_buffer_bytes);
}

std::vector<Value> split_weights(const std::vector<Value>& outputs, const ir::Capabilities& capabilities) {
  const auto needs_splitting = [&](const Node* node) {
    return node->as<Constant>() != nullptr && is_oversized_weight(*node, capabilities);
  };
  // A weight that the graph computes, as by a cast or a broadcast, may be larger than any constant.
  const auto is_oversized = [&](const Node* node) { return is_oversized_weight(*node, capabilities); };
  if (std::ranges::none_of(topological_order(outputs), is_oversized)) return outputs;
  return transform(outputs, [&](const Value& value, const Node& original) {
    if (needs_splitting(&original))
      return in_pieces(original.as<Constant>()->bytes, original.type, capabilities.max_buffer_bytes);
    for (int axis = 0; original.as<Matmul>() != nullptr && value.rank() == 2 && axis < 2; ++axis) {
      if (is_oversized_weight(original.input(axis), capabilities))
        return multiply_by_parts(value.node(), axis, capabilities.max_buffer_bytes);
    }
    const bool gathers_from_pieces = original.as<Gather>() != nullptr && needs_splitting(&original.input(0)) &&
                                     value.node().input(0).as<Concat>() != nullptr;
    return gathers_from_pieces ? gather_by_piece(value.node()) : value;
  });
}

}  // namespace treadle::graph
