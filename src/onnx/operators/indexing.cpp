#include "graph/primitives/views.h"
#include "kernels/scatter/scatter.h"
#include "onnx/operators/common.h"
#include "ops/math.h"
#include "ops/ordering.h"
#include "ops/quantized.h"

namespace treadle::onnx {
namespace {

using kernels::Combine;

Combine combine_of(const Call& call) {
  return static_cast<Combine>(call.choice("reduction", {"none", "add", "mul", "max", "min"}));
}

struct RowsOf {
  Value matrix;  ///< The data, with the axes that are indexed as one.
  Value rows;    ///< Of the shape of the indices, less their last axis.
  Shape row_shape;
};

/// The last axis of `indices` has coordinates in the axes of `x` that follow its first `batch_axes`.
RowsOf rows_of(const Value& x, const Value& indices, int64_t batch_axes) {
  require(batch_axes >= 0 && batch_axes < indices.rank(), "batch_dims must be below the rank of the indices, got {}",
          batch_axes);
  const int batch = static_cast<int>(batch_axes);
  const int64_t depth = batch + hints().fix(indices.shape().back());
  require(depth <= x.rank(), "the indices reach {} axes, but the data has the shape {}", depth, describe(x.shape()));
  const Shape outer = sizes_of(indices, 0, indices.rank() - 1);
  const Shape batches = sizes_of(x, 0, batch);
  conform(indices, joined(batches, sizes_of(indices, batch, indices.rank())), "the indices");
  Value rows = from_formula(DType::i64, outer,
                            [&](const Coordinates& at) { return sym::flatten(std::span(at).first(batch), batches); });
  for (int axis = batch; axis < depth; ++axis) {
    rows = rows * size_value(x.shape()[axis]) +
           checked_indices(reshape(slice(indices, -1, axis - batch, 1), outer), x.shape()[axis]);
  }
  const Shape row_shape = sizes_of(x, static_cast<int>(depth), x.rank());
  return {reshape(x, {sym::product(sizes_of(x, 0, static_cast<int>(depth))), sym::product(row_shape)}), rows,
          row_shape};
}

Value gather(Call& call) {
  const int64_t axis = call.integer("axis", 0);
  const Quantized* table = call.datum(0).quantized.get();
  return table != nullptr ? take(*table, call.input(1), axis) : take(call.input(0), call.input(1), axis);
}

Value gather_nd(Call& call) {
  const auto [matrix, rows, row_shape] = rows_of(call.input(0), call.input(1), call.integer("batch_dims", 0));
  return reshape(take(matrix, rows, 0), joined(rows.shape(), row_shape));
}

Value scatter_nd(Call& call) {
  const auto [matrix, rows, row_shape] = rows_of(call.input(0), call.input(1), 0);
  const Value updates =
      reshape(conform(call.input(2), joined(rows.shape(), row_shape), "the updates"), {rows.size(), matrix.shape()[1]});
  return reshape(scatter_rows(matrix, reshape(rows, {rows.size()}), updates, combine_of(call)), call.input(0).shape());
}

/// `positions` are in the flattened `x`.
Value scatter_flat(const Value& x, const Value& positions, const Value& updates, Combine combine) {
  const Value column = reshape(conform(updates, positions.shape(), "the updates"), {positions.size(), 1});
  return reshape(scatter_rows(reshape(x, {x.size(), 1}), reshape(positions, {positions.size()}), column, combine),
                 x.shape());
}

Value flat_positions(const Shape& shape) {
  return from_formula(DType::i64, shape, [&](const Coordinates& at) { return sym::flatten(at, shape); });
}

/// The indices as a vector, if they move whole slices of `x` along `axis`. PyTorch exports `x[indices] = y` so.
Value slice_indices(const Value& x, const Value& indices, int axis) {
  if (indices.node().as<graph::Broadcast>() == nullptr || indices.rank() != x.rank()) return {};
  const Value& spread = indices.node().inputs[0];
  const Expr& count = indices.shape()[axis];
  const int spread_axis = axis - (x.rank() - spread.rank());
  if (spread_axis < 0 || spread.shape()[spread_axis] != count || spread.size() != count) return {};
  for (int other = 0; other < x.rank(); ++other) {
    if (other != axis && indices.shape()[other] != x.shape()[other]) return {};
  }
  return reshape(spread, {count});
}

Value scatter_slices(const Value& x, const Value& indices, const Value& updates, int axis, Combine combine) {
  const Value slices = swap_axes(x, 0, axis);
  const Expr width = sym::product(sizes_of(slices, 1, x.rank()));
  const Value rows = scatter_rows(reshape(slices, {x.shape()[axis], width}), checked_indices(indices, x.shape()[axis]),
                                  reshape(swap_axes(updates, 0, axis), {indices.size(), width}), combine);
  return swap_axes(reshape(rows, slices.shape()), 0, axis);
}

Value scatter_elements(Call& call) {
  const Value x = call.input(0);
  const int axis = normalize_axis(call.integer("axis", 0), x.rank());
  if (const Value indices = slice_indices(x, call.input(1), axis))
    return scatter_slices(x, indices, conform(call.input(2), call.input(1).shape(), "the updates"), axis,
                          combine_of(call));
  return scatter_flat(x, take_along_axis(flat_positions(x.shape()), call.input(1), axis), call.input(2),
                      combine_of(call));
}

Value max_unpool(Call& call) {
  const Value x = call.input(0);
  const Integers window = call.integers("kernel_shape");
  Integers strides = call.integers("strides");
  Integers pads = call.integers("pads");
  require(std::ssize(window) == x.rank() - 2, "kernel_shape {} does not suit the shape {}", window,
          describe(x.shape()));
  strides.resize(window.size(), 1);
  pads.resize(2 * window.size());
  Shape shape = x.shape();
  for (size_t i = 0; i < window.size(); ++i)
    shape[i + 2] = (shape[i + 2] - 1) * strides[i] + window[i] - pads[i] - pads[i + window.size()];
  Value y = scatter_flat(broadcast_to(scalar(x.dtype(), 0), shape), checked_indices(call.input(1), sym::product(shape)),
                         x, Combine::replace);
  if (!call.has(2)) return y;
  const Shape wanted = call.sizes(call.input(2));
  require(wanted.size() == shape.size(), "output_shape must have {} sizes, got {}", shape.size(), wanted.size());
  return reindex(y, wanted, [](const Coordinates& at) { return at; });
}

Value tensor_scatter(Call& call) {
  const Value cache = call.input(0);
  const Value update = call.input(1);
  const int axis = normalize_axis(call.integer("axis", -2), cache.rank());
  require(update.rank() == cache.rank(), "the update must have rank {}, got {}", cache.rank(), update.rank());
  Value offset = iota(DType::i64, cache.shape(), axis);
  if (call.has(2)) offset = offset - along_axis(call.input(2), 0, cache.rank());
  if (call.choice("mode", {"linear", "circular"}) == 1) offset = floor_mod(offset, size_value(cache.shape()[axis]));
  const Value is_new = (offset >= 0) & (offset < size_value(update.shape()[axis]));
  return where(is_new, take_along_axis(update, where(is_new, offset, 0), axis), cache);
}

Value reverse_sequence(Call& call) {
  const Value x = call.input(0);
  const int64_t time_axis = call.integer("time_axis", 0);
  const Value time = iota(DType::i64, x.shape(), time_axis);
  const Value lengths = along_axis(call.input(1), normalize_axis(call.integer("batch_axis", 1), x.rank()), x.rank());
  return take_along_axis(x, where(time < lengths, lengths - 1 - time, time), time_axis);
}

}  // namespace

void add_indexing(Registry& registry) {
  registry.add("Gather", gather, Codes::moved);
  registry.add(
      "GatherElements",
      [](Call& call) { return take_along_axis(call.input(0), call.input(1), call.integer("axis", 0)); }, Codes::moved);
  registry.add("GatherND", gather_nd, Codes::moved);
  registry.add("MaxUnpool", max_unpool);
  registry.add("ReverseSequence", reverse_sequence, Codes::moved);
  registry.add("Scatter", scatter_elements);
  registry.add("ScatterElements", scatter_elements);
  registry.add("ScatterND", scatter_nd);
  registry.add("TensorScatter", tensor_scatter);
}

}  // namespace treadle::onnx
