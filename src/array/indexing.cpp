#include "ops/indexing.h"

#include <algorithm>
#include <numeric>

#include "array/operands.h"
#include "base/error.h"
#include "base/math.h"
#include "base/scalar.h"
#include "lazy/write.h"
#include "ops/rearrange.h"
#include "treadle/array.h"
#include "treadle/primitives.h"

namespace treadle {
namespace {

using array::rank_of;

bool is_mask(const Tensor& subscript) { return subscript.dtype() == DType::boolean; }

/// Those of an empty mask are known without reading it, and so also in a trace.
std::vector<Tensor> places_of(const Tensor& mask) {
  return mask.size() > 0 ? nonzero(mask) : std::vector(rank_of(mask), zeros({0}, {DType::i64, mask.device()}));
}

int axes_taken(const Subscript& subscript) {
  if (const auto* tensor = std::get_if<Tensor>(&subscript)) return is_mask(*tensor) ? rank_of(*tensor) : 1;
  return std::holds_alternative<int64_t>(subscript) || std::holds_alternative<Slice>(subscript) ? 1 : 0;
}

std::vector<int64_t> axis_run(int64_t first, int64_t count) {
  std::vector<int64_t> axes(count);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

void require_in_range(int64_t position, const Shape& shape, int axis) {
  require(position >= -shape[axis] && position < shape[axis], "index {} is out of range for axis {} of the shape {}",
          position, axis, shape);
}

/// Indices that are still on the host can be checked at the call.
void require_in_range(const Tensor& indices, const Shape& shape, int axis) {
  if (indices.device() || !is_integer(indices.dtype())) return;
  for (int64_t i = 0; i < indices.size(); ++i)
    require_in_range(Scalar::read(indices.dtype(), indices.data(), i).to_integer(), shape, axis);
}

/// Subscripts, as a view and the tensors that then pick from some of its axes.
class Selection {
 public:
  Selection(const Tensor& x, const std::vector<Subscript>& subscripts)
      : source_(x), from_(lazy::layout_of(x)), layout_{.offset = from_.offset} {
    int64_t spare = rank_of(x);
    for (const Subscript& subscript : subscripts) spare -= axes_taken(subscript);
    require(spare >= 0, "{} subscripts are too many for the shape {}", rank_of(x) - spare, x.shape());
    for (const Subscript& subscript : subscripts) {
      note_place(std::holds_alternative<int64_t>(subscript) || std::holds_alternative<Tensor>(subscript));
      std::visit([&](const auto& one) { add(one, spare); }, subscript);
    }
    keep_axes(rank_of(x) - next_);
  }

  bool is_element() const { return layout_.shape.empty() && !has_ellipsis_; }
  const std::vector<Tensor>& pickers() const { return pickers_; }
  /// Where the pickers' shape goes among the axes of the result.
  int64_t place() const { return runs_ > 1 ? 0 : place_; }

  /// With the axes that are picked from in front.
  Tensor view() const {
    const Tensor part = lazy::view(source_, layout_);
    return pickers_.empty() ? part : moveaxis(part, picked_axes_, axis_run(0, std::ssize(picked_axes_)));
  }

  /// A tensor of integers for each of those axes.
  std::vector<Tensor> indices() const {
    std::vector<Tensor> all;
    for (const Tensor& picker : pickers_) {
      for (const Tensor& indices : is_mask(picker) ? places_of(picker) : std::vector{picker}) all.push_back(indices);
    }
    return all;
  }

 private:
  /// NumPy counts integers among the pickers when it asks whether those are all neighbours.
  void note_place(bool picks) {
    if (picks && !was_picking_ && ++runs_ == 1) place_ = std::ssize(layout_.shape);
    was_picking_ = picks;
  }

  void add_axis(int64_t size, int64_t stride) {
    layout_.shape.push_back(size);
    layout_.strides.push_back(stride);
  }

  void keep_axes(int64_t count) {
    for (; count > 0; --count, ++next_) add_axis(from_.shape[next_], from_.strides[next_]);
  }

  void add(int64_t position, int64_t /*spare*/) {
    require_in_range(position, from_.shape, next_);
    layout_.offset += (position < 0 ? position + from_.shape[next_] : position) * from_.strides[next_];
    ++next_;
  }

  void add(const Slice& slice, int64_t /*spare*/) {
    require(slice.step != 0, "the step of a slice must not be 0");
    const int64_t size = from_.shape[next_];
    const int64_t step = std::clamp(slice.step, -size - 1, size + 1);
    const int64_t lowest = step > 0 ? 0 : -1;
    const auto bound = [&](std::optional<int64_t> given, int64_t otherwise) {
      return given ? std::clamp(*given < 0 ? *given + size : *given, lowest, lowest + size) : otherwise;
    };
    const int64_t start = bound(slice.start, step > 0 ? 0 : size - 1);
    const int64_t stop = bound(slice.stop, step > 0 ? size : -1);
    layout_.offset += start * from_.strides[next_];
    add_axis(std::max<int64_t>(ceil_div(step > 0 ? stop - start : start - stop, std::abs(step)), 0),
             step * from_.strides[next_]);
    ++next_;
  }

  void add(NewAxis /*unused*/, int64_t /*spare*/) { add_axis(1, 0); }

  void add(Ellipsis /*unused*/, int64_t spare) {
    require(!std::exchange(has_ellipsis_, true), "there may be only one ellipsis among the subscripts");
    keep_axes(spare);
  }

  void add(const Tensor& given, int64_t /*spare*/) {
    require(is_mask(given) || is_integer(given.dtype()), "a subscript must hold integers or booleans, got {}",
            given.dtype());
    require_in_range(given, from_.shape, next_);
    const Tensor picker = given.device() ? given : given.to(array::device_for(source_));
    const size_t first = layout_.shape.size();
    keep_axes(axes_taken(picker));
    const Shape taken(layout_.shape.begin() + static_cast<int64_t>(first), layout_.shape.end());
    const auto fits = [](int64_t size, int64_t wanted) { return size == wanted || size == 0; };
    require(!is_mask(picker) || std::ranges::equal(picker.shape(), taken, fits),
            "a mask of shape {} does not fit axes of the sizes {}", picker.shape(), taken);
    if (taken.empty()) add_axis(1, 0);
    pickers_.push_back(taken.empty() ? reshape(picker, {1}) : picker);
    for (size_t axis = first; axis < layout_.shape.size(); ++axis) picked_axes_.push_back(static_cast<int64_t>(axis));
  }

  const Tensor& source_;
  lazy::Layout from_;
  lazy::Layout layout_;
  int next_ = 0;
  bool has_ellipsis_ = false;
  std::vector<Tensor> pickers_;
  std::vector<int64_t> picked_axes_;
  int64_t place_ = 0;
  int runs_ = 0;
  bool was_picking_ = false;
};

/// `value` without the leading axes of size 1 that `shape` lacks. Throws unless it then broadcasts to `shape`.
Tensor fitted(const Tensor& value, const Shape& shape) {
  Shape sizes = value.shape();
  while (sizes.size() > shape.size() && sizes.front() == 1) sizes.erase(sizes.begin());
  const bool fits = sizes.size() <= shape.size() &&
                    std::equal(sizes.rbegin(), sizes.rend(), shape.rbegin(),
                               [](int64_t size, int64_t wanted) { return size == 1 || size == wanted; });
  require(fits, "cannot assign the shape {} to the shape {}", value.shape(), shape);
  return sizes == value.shape() ? value : reshape(value, sizes);
}

void assign_picked(const Selection& selection, const Tensor& value) {
  const Tensor target = selection.view();
  const Tensor& first = selection.pickers()[0];
  if (selection.pickers().size() == 1 && is_mask(first) && first.size() > 0) {
    // If every picked element gets the same, there is no need to count them.
    const Shape rest(target.shape().begin() + rank_of(first), target.shape().end());
    if (value.size() == 1 || rank_of(value) <= std::ssize(rest) - selection.place()) {
      Shape lined_up = first.shape();
      lined_up.resize(target.shape().size(), 1);
      return lazy::write(target, {.value = fitted(value, rest), .mask = reshape(first, lined_up)});
    }
  }
  const std::vector<Tensor> indices = selection.indices();
  Shape picked;
  for (const Tensor& index : indices) picked = broadcast_shapes(picked, index.shape());
  Shape shape(target.shape().begin() + std::ssize(indices), target.shape().end());
  shape.insert(shape.begin() + selection.place(), picked.begin(), picked.end());
  const Tensor values = moveaxis(broadcast_to(fitted(value, shape), shape),
                                 axis_run(selection.place(), std::ssize(picked)), axis_run(0, std::ssize(picked)));
  lazy::write(target, {defer(lazy::by_parts("assign"), ops::scatter, target, indices, values)});
}

Tensor value_for(const Tensor& x, const TensorLike& value) {
  require(x.device().has_value(), "a host tensor cannot be assigned to; move it to a device first");
  return array::converted(value, x.dtype(), *x.device());
}

}  // namespace

Tensor index(const Tensor& x, const std::vector<Subscript>& subscripts) {
  const Selection selection(x, subscripts);
  Tensor part = selection.view();
  if (selection.pickers().empty()) return selection.is_element() ? copy(part) : part;
  const Tensor& first = selection.pickers()[0];
  const bool is_whole_mask = selection.pickers().size() == 1 && is_mask(first) && first.shape() == part.shape();
  // Unlike a selection, a gather has a gradient.
  if (is_whole_mask && !is_tracing()) return primitives::select(reshape(part, {-1}), reshape(first, {-1}));
  return lazy::in_routine([&] {
    const std::vector<Tensor> indices = selection.indices();
    Tensor picked = defer(lazy::by_parts("index"), ops::gather, part, indices);
    const int64_t rank = rank_of(picked) - rank_of(part) + std::ssize(indices);
    return selection.place() == 0 ? picked
                                  : copy(moveaxis(picked, axis_run(0, rank), axis_run(selection.place(), rank)));
  });
}

void assign(const Tensor& x, const std::vector<Subscript>& subscripts, const TensorLike& value) {
  const lazy::Routine routine;
  const Tensor given = value_for(x, value);
  const Selection selection(x, subscripts);
  if (!selection.pickers().empty()) return assign_picked(selection, given);
  const Tensor target = selection.view();
  lazy::write(target, {fitted(given, target.shape())});
}

void copyto(const Tensor& x, const TensorLike& value) {
  const Tensor* const tensor = value.tensor();
  const array::Kind kind = tensor != nullptr ? array::kind_of(tensor->dtype()) : array::kind_of(*value.literal());
  require(kind <= array::kind_of(x.dtype()), "cannot write {} to an array of {}; cast one of them",
          tensor != nullptr ? to_string(tensor->dtype()) : "this number", x.dtype());
  const lazy::Routine routine;
  lazy::write(x, {fitted(value_for(x, value), x.shape())});
}

Tensor take(const Tensor& x, const Tensor& indices, std::optional<int64_t> axis) {
  require(!is_mask(indices), "take: indices must be integers, got bool");
  return lazy::in_routine([&] {
    const Tensor source = axis ? x : reshape(array::beside(x, indices), {-1});
    const int along = ops::normalize_axis(axis.value_or(0), rank_of(source));
    require(source.shape()[along] > 0 || indices.size() == 0, "take: axis {} is empty", along);
    require_in_range(indices, source.shape(), along);
    return defer(lazy::by_parts("take"), ops::take, source, indices, along);
  });
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, int64_t axis) {
  const int along = ops::normalize_axis(axis, rank_of(x));
  require(rank_of(indices) == rank_of(x), "take_along_axis: indices of shape {} do not fit the shape {}",
          indices.shape(), x.shape());
  require_in_range(indices, x.shape(), along);
  Shape shape = x.shape();
  shape[along] = indices.shape()[along];
  shape = broadcast_shapes(shape, indices.shape());
  const Tensor positions = broadcast_to(array::beside(indices, x), shape);
  shape[along] = x.shape()[along];
  return defer(lazy::by_parts("take_along_axis"), ops::take_along_axis, broadcast_to(array::beside(x, indices), shape),
               positions, along);
}

}  // namespace treadle
