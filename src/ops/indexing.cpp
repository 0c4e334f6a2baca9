#include "ops/indexing.h"

#include "base/error.h"
#include "graph/known.h"
#include "graph/primitives/indexing.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/views.h"

namespace treadle::ops {
namespace {

void require_indices(const Value& indices) {
  require(is_integer(indices.dtype()), "indices must be integers, got {}", indices.dtype());
}

Value join_along(std::span<const Value> parts, int axis) {
  if (parts.size() == 1) return parts[0];
  const size_t per_branch = (parts.size() + graph::Concat::most_inputs - 1) / graph::Concat::most_inputs;
  std::vector<Value> branches;
  TensorType type = parts[0].type();
  type.shape[axis] = 0;
  for (size_t first = 0; first < parts.size(); first += per_branch) {
    branches.push_back(join_along(parts.subspan(first, std::min(per_branch, parts.size() - first)), axis));
    type.shape[axis] += branches.back().shape()[axis];
  }
  return apply_primitive(graph::Concat(axis), std::move(branches), std::move(type));
}

}  // namespace

Value concat(std::vector<Value> parts, int64_t axis) {
  require(!parts.empty(), "concat needs at least one tensor");
  const Value first = parts[0];
  const int along = normalize_axis(axis, first.rank());
  for (Value& part : parts) {
    require(part.dtype() == first.dtype(), "concat needs tensors of one type, got {} and {}", first.dtype(),
            part.dtype());
    require(part.rank() == first.rank(), "concat needs tensors of one rank, got {} and {}", first.rank(), part.rank());
    Shape shape = first.shape();
    shape[along] = part.shape()[along];
    part = conform(part, shape, "a tensor to concatenate");
  }
  std::erase_if(parts, [&](const Value& part) { return part.shape()[along] == 0; });
  return parts.empty() ? first : join_along(parts, along);
}

std::vector<Value> split(const Value& x, const std::vector<Expr>& sizes, int64_t axis) {
  std::vector<Value> parts;
  Expr start = 0;
  bool fits = true;
  for (const Expr& size : sizes) {
    fits = fits && hints().decide(size >= 0);
    if (fits) parts.push_back(slice(x, axis, start, size));
    start += size;
  }
  if (!fits || !hints().decide(equal(start, x.shape()[normalize_axis(axis, x.rank())]))) {
    fail("cannot split axis {} of the shape {} into {}", axis, describe(x.shape()), describe(sizes));
  }
  return parts;
}

Value pad(const Value& x, const std::vector<Expr>& before, const std::vector<Expr>& after, const Value& filler) {
  Value padded = pad(x, before, after);
  if (filler.dtype() == x.dtype() && graph::known_elements(filler) == std::vector<Expr>{0}) return padded;
  const Value is_inside = from_formula(DType::boolean, padded.shape(), [&](const Coordinates& at) {
    Condition inside = true;
    for (int axis = 0; axis < x.rank(); ++axis) inside = inside && within(at[axis] - before[axis], x.shape()[axis]);
    return inside.indicator();
  });
  return where(is_inside, padded, filler);
}

Value take(const Value& x, const Value& indices, int64_t axis) {
  require_indices(indices);
  const int along = normalize_axis(axis, x.rank());
  const Expr& size = x.shape()[along];
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + along), indices.shape().begin(), indices.shape().end());

  // One known index is only a view.
  if (const auto known = indices.size() == 1 ? graph::known_elements(indices) : std::nullopt) {
    const Expr& index = known->front();
    if (!hints().decide(index >= -size && index < size)) {
      fail("index {} is out of range for axis {} of the shape {}", evaluate(index, hints().values()), along,
           describe(x.shape()));
    }
    return reshape(slice(x, along, hints().decide(index < 0) ? index + size : index, 1), shape);
  }

  Coordinates source = graph::position_symbols(shape);
  source.insert(source.erase(source.begin() + along, source.begin() + along + indices.rank()), 0);
  Shape lined_up = indices.shape();
  lined_up.resize(shape.size() - along, 1);
  return apply_primitive(graph::Gather(source, {along}), {x, broadcast_to(reshape(indices, lined_up), shape)},
                         {x.dtype(), shape});
}

Value take_along_axis(const Value& x, const Value& indices, int64_t axis) {
  require_indices(indices);
  const int along = normalize_axis(axis, x.rank());
  bool fits = indices.rank() == x.rank();
  for (int i = 0; fits && i < x.rank(); ++i) fits = i == along || hints().decide(indices.shape()[i] <= x.shape()[i]);
  if (!fits)
    fail("indices of shape {} do not fit a tensor of shape {}", describe(indices.shape()), describe(x.shape()));
  return apply_primitive(graph::Gather(graph::position_symbols(indices.shape()), {along}), {x, indices},
                         {x.dtype(), indices.shape()});
}

}  // namespace treadle::ops
