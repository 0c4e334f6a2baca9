#include "array/operands.h"
#include "base/error.h"
#include "base/math.h"
#include "ops/indexing.h"
#include "ops/rearrange.h"
#include "treadle/array.h"

namespace treadle {
namespace {

using array::rank_of;
using graph::Value;

static_assert(static_cast<int>(Padding::symmetric) == static_cast<int>(ops::PadMode::symmetric));

/// Repeats element `i` along `axis` `counts[i]` times.
Tensor repeat_each(const Tensor& x, const Tensor& counts, int64_t axis) {
  require(is_integer(counts.dtype()), "repeat: the counts must be integers, got {}", counts.dtype());
  const int64_t size = x.shape()[ops::normalize_axis(axis, rank_of(x))];
  const Tensor each = broadcast_to(array::converted(counts, DType::i64, array::device_for(x)), {size});
  const auto totals = stack({sum(each), count_nonzero(each < 0)}).to_vector<int64_t>();
  require(totals[1] == 0, "repeat: {} of the counts are negative", totals[1]);
  const Tensor positions = arange(0, totals[0], 1, {.device = each.device()});
  return take(x, searchsorted(cumulative_sum(each, 0), positions, SearchSide::right), axis);
}

}  // namespace

Tensor concat(const std::vector<Tensor>& tensors, std::optional<int64_t> axis) {
  return lazy::in_routine([&] {
    std::vector<Tensor> parts = array::promoted(tensors);
    for (Tensor& part : parts) part = axis ? part : reshape(part, {-1});
    return defer(lazy::by_parts("concat"), ops::concat, parts, axis.value_or(0));
  });
}

Tensor stack(const std::vector<Tensor>& tensors, int64_t axis) {
  std::vector<Tensor> layers;
  for (const Tensor& tensor : array::together(tensors)) {
    require(tensor.shape() == tensors[0].shape(), "stack: expected one shape, got {} and {}", tensors[0].shape(),
            tensor.shape());
    layers.push_back(expand_dims(tensor, axis));
  }
  return concat(layers, axis);
}

Tensor tile(const Tensor& x, const std::vector<int64_t>& repetitions) {
  Shape shape = x.shape();
  Shape counts = repetitions;
  const size_t rank = std::max(shape.size(), counts.size());
  shape.insert(shape.begin(), rank - shape.size(), 1);
  counts.insert(counts.begin(), rank - counts.size(), 1);
  return defer(lazy::by_parts("tile"), ops::tile, reshape(x, shape), counts);
}

Tensor repeat(const Tensor& x, const TensorLike& counts, std::optional<int64_t> axis) {
  return lazy::in_routine([&] {
    const Tensor near = counts.tensor() != nullptr ? array::beside(x, *counts.tensor()) : x;
    const Tensor source = axis ? near : reshape(near, {-1});
    if (counts.tensor() != nullptr) return repeat_each(source, *counts.tensor(), axis.value_or(0));
    const auto* count = std::get_if<int64_t>(&counts.literal()->value);
    require(count != nullptr && *count >= 0, "repeat: the count must be a signed integer, and not negative");
    return defer(lazy::by_parts("repeat"), ops::repeat, source, *count, axis.value_or(0));
  });
}

Tensor roll(const Tensor& x, const std::vector<int64_t>& shifts, const Axes& axes) {
  return lazy::in_routine([&] {
    const std::vector<int64_t> along = axes.listed.value_or(std::vector<int64_t>(shifts.size()));
    require(shifts.size() == 1 || shifts.size() == along.size(), "roll: the shifts {} do not go with the axes {}",
            shifts, along);
    Tensor rolled = copy(axes.listed ? x : reshape(x, {-1}));
    for (size_t i = 0; i < along.size(); ++i) {
      const int64_t size = std::max<int64_t>(rolled.shape()[ops::normalize_axis(along[i], rank_of(rolled))], 1);
      const lazy::Offset shift{floor_mod(shifts[i % shifts.size()], size)};
      rolled = defer(lazy::by_parts("roll"), ops::roll, rolled, shift, along[i]);
    }
    return axes.listed ? rolled : reshape(rolled, x.shape());
  });
}

Tensor pad(const Tensor& x, const std::vector<std::pair<int64_t, int64_t>>& widths, Padding mode,
           const Literal& constant) {
  require(widths.size() == x.shape().size(), "pad: expected widths for {} axes, got {}", rank_of(x), widths.size());
  Shape before;
  Shape after;
  for (const auto& [first, second] : widths) {
    require(first >= 0 && second >= 0, "pad: the widths must not be negative, got {} and {}", first, second);
    before.push_back(first);
    after.push_back(second);
  }
  if (mode != Padding::constant) {
    Value (*const with_mode)(const Value&, const sym::Shape&, const sym::Shape&, ops::PadMode) = ops::pad;
    return defer(lazy::by_parts("pad"), with_mode, x, before, after, static_cast<ops::PadMode>(mode));
  }
  Value (*const with_filler)(const Value&, const sym::Shape&, const sym::Shape&, const Value&) = ops::pad;
  return defer(lazy::by_parts("pad"), with_filler, x, before, after,
               array::converted(constant, x.dtype(), array::device_for(x)));
}

}  // namespace treadle
