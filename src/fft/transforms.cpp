#include "base/error.h"
#include "fft/arguments.h"
#include "lazy/defer.h"
#include "ops/dct.h"
#include "ops/fft.h"
#include "treadle/array/elementwise.h"

namespace treadle::fft {
namespace {

using AlongAxis = Tensor (*)(const Tensor&, Length, int64_t, Norm);

struct AxisAndLength {
  int64_t axis;
  Length length;
};

std::vector<AxisAndLength> each_axis(const Tensor& x, const std::optional<Shape>& lengths, const Axes& axes) {
  const std::vector<int64_t> listed = distinct_axes(x, axes, lengths.value_or(x.shape()).size());
  require(!lengths || lengths->size() == listed.size(), "the lengths {} do not match the axes {}",
          lengths.value_or(Shape()), listed);
  std::vector<AxisAndLength> steps;
  for (size_t i = 0; i < listed.size(); ++i) {
    const Length given = lengths ? Length((*lengths)[i]) : std::nullopt;
    steps.push_back({listed[i], given == -1 ? x.shape()[listed[i]] : given});
  }
  return steps;
}

Tensor along_each(AlongAxis transform, Tensor x, const std::vector<AxisAndLength>& steps, Norm norm) {
  for (size_t i = steps.size(); i-- > 0;) x = transform(x, steps[i].length, steps[i].axis, norm);
  return x;
}

AxisAndLength take_real_axis(std::vector<AxisAndLength>& steps) {
  require(!steps.empty(), "a real transform needs an axis");
  const AxisAndLength last = steps.back();
  steps.pop_back();
  return last;
}

Norm opposite(Norm norm) { return norm == Norm::ortho ? norm : norm == Norm::forward ? Norm::backward : Norm::forward; }

Tensor cosine_transform(std::string_view name, const Tensor& x, int type, Length n, int64_t axis, Norm norm,
                        bool inverse) {
  const int64_t length = n.value_or(size_along(x, axis));
  const double scale = scale_of(norm, inverse, 2 * (type == 1 ? length - 1 : length));
  const int used = inverse && (type == 2 || type == 3) ? 5 - type : type;
  return defer(lazy::by_parts(name), ops::dct, inexact(x), axis, length, used, scale, norm == Norm::ortho);
}

}  // namespace

Tensor fft(const Tensor& x, Length n, int64_t axis, Norm norm) {
  const int64_t length = n.value_or(size_along(x, axis));
  return lazy::defer("fft", ops::fft, inexact(x), axis, length, scale_of(norm, false, length));
}

Tensor ifft(const Tensor& x, Length n, int64_t axis, Norm norm) {
  const int64_t length = n.value_or(size_along(x, axis));
  return lazy::defer("ifft", ops::inverse_fft, inexact(x), axis, length, scale_of(norm, true, length));
}

Tensor rfft(const Tensor& x, Length n, int64_t axis, Norm norm) {
  const int64_t length = n.value_or(size_along(x, axis));
  return lazy::defer("rfft", ops::real_fft, inexact(x), axis, length, scale_of(norm, false, length));
}

Tensor irfft(const Tensor& x, Length n, int64_t axis, Norm norm) {
  const int64_t length = n.value_or(2 * (size_along(x, axis) - 1));
  return lazy::defer("irfft", ops::inverse_real_fft, inexact(x), axis, length, scale_of(norm, true, length));
}

Tensor hfft(const Tensor& x, Length n, int64_t axis, Norm norm) {
  return irfft(conj(inexact(x)), n, axis, opposite(norm));
}
Tensor ihfft(const Tensor& x, Length n, int64_t axis, Norm norm) { return conj(rfft(x, n, axis, opposite(norm))); }

Tensor fftn(const Tensor& x, const std::optional<Shape>& lengths, const Axes& axes, Norm norm) {
  return along_each(fft, x, each_axis(x, lengths, axes), norm);
}

Tensor ifftn(const Tensor& x, const std::optional<Shape>& lengths, const Axes& axes, Norm norm) {
  return along_each(ifft, x, each_axis(x, lengths, axes), norm);
}

Tensor rfftn(const Tensor& x, const std::optional<Shape>& lengths, const Axes& axes, Norm norm) {
  std::vector<AxisAndLength> steps = each_axis(x, lengths, axes);
  const auto [axis, length] = take_real_axis(steps);
  return along_each(fft, rfft(x, length, axis, norm), steps, norm);
}

Tensor irfftn(const Tensor& x, const std::optional<Shape>& lengths, const Axes& axes, Norm norm) {
  std::vector<AxisAndLength> steps = each_axis(x, lengths, axes);
  const auto [axis, length] = take_real_axis(steps);
  return irfft(along_each(ifft, x, steps, norm), length, axis, norm);
}

Tensor dct(const Tensor& x, int type, Length n, int64_t axis, Norm norm) {
  return cosine_transform("dct", x, type, n, axis, norm, false);
}

Tensor idct(const Tensor& x, int type, Length n, int64_t axis, Norm norm) {
  return cosine_transform("idct", x, type, n, axis, norm, true);
}

}  // namespace treadle::fft
