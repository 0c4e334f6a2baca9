// Rules of what moves elements: each cotangent goes back to where its element came from.
#include <algorithm>

#include "autograd/rules.h"
#include "base/error.h"
#include "graph/primitives/indexing.h"
#include "graph/primitives/ordering.h"
#include "graph/primitives/views.h"
#include "ops/indexing.h"
#include "ops/ordering.h"

namespace treadle::autograd {
namespace {

using namespace ops;

/// The inverse of `map`, a formula in the positions of `shape`, at the positions of `whole`; and where it holds.
/// Nothing unless the map steps along each axis with strides that nest, as slices, flips and padding do.
std::optional<std::pair<Coordinates, Condition>> invert(const Coordinates& map, const Shape& shape,
                                                        const Shape& whole) {
  const Coordinates symbols = graph::position_symbols(shape);
  const Coordinates from = graph::position_symbols(whole);
  Coordinates at(shape.size());
  std::vector<int> uses(shape.size());
  Condition exists = true;
  for (size_t axis = 0; axis < map.size(); ++axis) {
    const auto linear = kernels::Strided::from_index({}, map[axis], symbols);
    if (!linear) return std::nullopt;
    const auto stride = [&](size_t i) { return shape[i] == 1 ? 0 : sym::constant_of(linear->strides[i]); };
    Expr rest = from[axis] - linear->offset;
    std::vector<size_t> moving;
    for (size_t i = 0; i < shape.size(); ++i) {
      if (stride(i) != 0) moving.push_back(i);
      if (stride(i) < 0) rest += -stride(i) * (shape[i] - 1);
    }
    std::ranges::sort(moving, std::greater(), [&](size_t i) { return std::abs(stride(i)); });
    int64_t room = INT64_MAX;
    for (const size_t i : moving) {
      const int64_t step = std::abs(stride(i));
      if (step * sym::constant_of(shape[i]) > room) return std::nullopt;
      exists = exists && within(rest / step, shape[i]);
      at[i] = stride(i) < 0 ? shape[i] - 1 - rest / step : rest / step;
      rest = rest % step;
      room = step;
      ++uses[i];
    }
    exists = exists && equal(rest, 0);
  }
  for (size_t i = 0; i < shape.size(); ++i) {
    if (uses[i] != (shape[i] == 1 ? 0 : 1)) return std::nullopt;
  }
  return std::pair(at, exists);
}

/// The axes of a view or a gather, with those that it leaves alone at the end, as the columns of a matrix.
struct Rows {
  std::vector<int64_t> input_axes;
  std::vector<int64_t> result_axes;
  size_t column_axes = 0;

  /// An axis that any of `others` depends on is not left alone.
  Rows(const Coordinates& map, const Shape& input, const Shape& result, const std::vector<Expr>& others) {
    const Coordinates symbols = graph::position_symbols(result);
    std::vector<std::pair<int64_t, int64_t>> columns;
    for (int64_t axis = 0; axis < std::ssize(map); ++axis) {
      const int64_t partner = std::ranges::find(symbols, map[axis]) - symbols.begin();
      sym::Substitution used;
      for (int64_t i = 0; i < std::ssize(map); ++i) sym::collect_symbols(i == axis ? 0 : map[i], used);
      for (const Expr& other : others) sym::collect_symbols(other, used);
      if (!map[axis].constant() && partner < std::ssize(result) && result[partner] == input[axis] &&
          !used.contains(sym::name_of(map[axis]))) {
        columns.emplace_back(axis, partner);
      } else {
        input_axes.push_back(axis);
      }
    }
    for (int64_t axis = 0; axis < std::ssize(result); ++axis) {
      if (std::ranges::count(columns, axis, &std::pair<int64_t, int64_t>::second) == 0) result_axes.push_back(axis);
    }
    for (const auto& [axis, partner] : columns) {
      input_axes.push_back(axis);
      result_axes.push_back(partner);
    }
    column_axes = columns.size();
  }

  Value as_matrix(const Value& x, const std::vector<int64_t>& axes) const {
    const Value moved = transpose(x, axes);
    return reshape(moved, {-1, sym::product(std::span(moved.shape()).last(column_axes))});
  }
  Value from_matrix(const Value& matrix, const Shape& shape) const {
    const sym::AxisOrder order(input_axes.begin(), input_axes.end());
    const sym::AxisOrder back = sym::inverse_permutation(order);
    return transpose(reshape(matrix, sym::permuted(shape, order)), {back.begin(), back.end()});
  }
};

/// Adds up cotangents by sorting them, which serves any map. The node itself, applied to the numbers of its input's
/// rows, tells where each belongs.
Value scattered_back(const Site& site, const Value& cotangent, const Rows& rows) {
  const Value base = rows.as_matrix(or_zeros({}, site.node().inputs[0]), rows.input_axes);
  const DType counting = (base.shape()[0] <= INT32_MAX).always() ? DType::i32 : DType::i64;
  Values inputs = site.inputs();
  inputs[0] = rows.from_matrix(iota(counting, base.shape(), 0), site.shape(0));
  const Value sources = graph::make_node(site.node().primitive, inputs, {counting, cotangent.shape()});
  const Value targets = squeeze(slice(rows.as_matrix(sources, rows.result_axes), 1, 0, 1), {1});
  const Value sums = scatter_rows(base, targets, rows.as_matrix(cotangent, rows.result_axes), kernels::Combine::add);
  return rows.from_matrix(sums, site.shape(0));
}

bool moves_nothing(const Site& site) { return site.value.size() == 0 || sym::product(site.shape(0)) == 0; }

}  // namespace

Values reindex_rule(const Site& site) {
  const auto& view = site.primitive<graph::Reindex>();
  const Value cotangent = site.cotangent();
  const Shape& shape = cotangent.shape();
  if (moves_nothing(site)) return {};
  if (shape == site.shape(0) && view.inside.always() && view.map == graph::position_symbols(shape)) return {cotangent};
  if (const auto inverse = invert(view.map, shape, site.shape(0))) {
    const auto& [at, exists] = *inverse;
    return {
        apply_primitive(graph::Reindex(at, exists && view.has_source(at)), {cotangent}, site.node().inputs[0].type())};
  }
  const Value is_inside =
      from_formula(DType::boolean, shape, [&](const Coordinates&) { return view.inside.indicator(); });
  return {scattered_back(site, where(is_inside, cotangent, 0),
                         Rows(view.map, site.shape(0), shape, {view.inside.indicator()}))};
}

Values gather_rule(const Site& site) {
  if (moves_nothing(site)) return {};
  const auto& gather = site.primitive<graph::Gather>();
  Coordinates map = gather.map;
  std::vector<Expr> read_by_indices;
  for (size_t i = 0; i < gather.indexed_axes.size(); ++i) {
    map[gather.indexed_axes[i]] = 0;
    Coordinates at = graph::position_symbols(site.value.shape());
    for (const graph::Node* node = &site.node().input(i + 1); node->as<graph::View>() != nullptr;
         node = &node->input(0)) {
      read_by_indices.push_back(node->as<graph::View>()->has_source(at).indicator());
      at = node->as<graph::View>()->source(*node, at);
    }
    read_by_indices.insert(read_by_indices.end(), at.begin(), at.end());
  }
  return {scattered_back(site, site.cotangent(), Rows(map, site.shape(0), site.value.shape(), read_by_indices))};
}

Values scatter_rule(const Site& site) {
  const kernels::Combine combine = site.primitive<graph::Scatter>().combine;
  const Value targets = site.input(1);
  const Value picked = take(site.cotangent(), targets, 0);
  if (combine == kernels::Combine::add) return {site.cotangent(), {}, picked};
  internal_check(combine == kernels::Combine::replace, "arrays only add or replace");
  const Value is_last = not_equal(targets, pad(targets, {-1}, {1}, scalar(targets.dtype(), -1)));
  const Value rest =
      graph::make_node(site.node().primitive, {site.cotangent(), targets, or_zeros({}, picked)}, site.value.type());
  return {rest, {}, where(expand_dims(is_last, {1}), picked, 0)};
}

Values concat_rule(const Site& site) {
  const int axis = site.primitive<graph::Concat>().axis;
  std::vector<Expr> sizes;
  for (const Value& input : site.node().inputs) sizes.push_back(input.shape()[axis]);
  return split(site.cotangent(), sizes, axis);
}

Values sort_rule(const Site& site) {
  const auto& sort = site.primitive<graph::Sort>();
  const Value ranks = argsort(argsort(site.input(0), sort.axis, sort.descending), sort.axis);
  std::vector<Expr> dropped(ranks.rank());
  dropped[sort.axis] = ranks.shape()[sort.axis] - site.value.shape()[sort.axis];
  Values gradients;
  for (const Value& cotangent : site.cotangents) {
    gradients.push_back(
        cotangent ? take_along_axis(pad(cotangent, std::vector<Expr>(ranks.rank()), dropped), ranks, sort.axis)
                  : Value());
  }
  return gradients;
}

}  // namespace treadle::autograd
