// Each type is one Fourier transform. Types 2 to 4 use Makhoul's order: the even points, then the odd ones backwards.
#include "ops/dct.h"

#include <numbers>

#include "base/error.h"
#include "graph/primitives/fft.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/fft.h"
#include "ops/views.h"

namespace treadle::ops {
namespace {

using PlaceFormula = FunctionRef<Expr(const Expr& place)>;

class CosineTransform {
 public:
  CosineTransform(const Value& x, int64_t axis, int64_t length)
      : dtype_(compute_type(x.dtype())), axis_(normalize_axis(axis, x.rank())), rank_(x.rank()), n_(length) {}

  Value fitted(const Value& x) const {
    return widen(moved(x, n_, [](const Expr& i) { return i; }));
  }

  /// `x`, with its first point, and perhaps its last, times `weight`.
  Value weighted(const Value& x, double weight, bool last_too) const {
    return where(holds([&](const Expr& i) { return (equal(i, 0) || (last_too && equal(i, n_ - 1))).indicator(); }),
                 x * weight, x);
  }

  Value first(const Value& x) const {
    const int64_t period = 2 * (n_ - 1);
    return real_fft(moved(x, period, [&](const Expr& i) { return min(i, period - i); }), axis_, period).real;
  }

  Value second(const Value& x) const {
    const Parts bins =
        product(real_fft(folded(x), axis_, n_, 2), roots(n_ / 2 + 1, 4 * n_, [](const Expr& k) { return k; }));
    const auto mirrored = [&](const Value& half) {
      return moved(half, n_, [&](const Expr& k) { return min(k, n_ - k); });
    };
    return where(holds([&](const Expr& k) { return (k * 2 <= n_).indicator(); }), mirrored(bins.real),
                 -mirrored(bins.imaginary));
  }

  Value third(const Value& x) const {
    const int64_t count = n_ / 2 + 1;
    const Parts paired{slice(x, axis_, 0, count), moved(x, count, [&](const Expr& k) { return n_ - k; })};
    const Parts bins = product(paired, roots(count, 4 * n_, [](const Expr& k) { return k; }));
    const Value points = inverse_real_fft({bins.real, -bins.imaginary}, axis_, n_, 1);
    return moved(points, n_, [&](const Expr& j) { return select(equal(j % 2, 0), j / 2, n_ - 1 - j / 2); });
  }

  Value fourth(const Value& x) const {
    const Value points = where(holds([&](const Expr& i) { return (i * 2 < n_).indicator(); }), folded(x), -folded(x));
    const Parts before = roots(n_, 2 * n_, [](const Expr& i) { return i; });
    const Parts bins = fft({points * before.real, points * before.imaginary}, axis_, n_, 2);
    return product(bins, roots(n_, 8 * n_, [](const Expr& k) { return 2 * k + 1; })).real;
  }

 private:
  static Parts product(const Parts& a, const Parts& b) {
    return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
  }

  /// A shape that broadcasts along the axis.
  Shape line(int64_t count) const {
    Shape shape(rank_ - axis_, 1);
    shape[0] = count;
    return shape;
  }

  Value holds(PlaceFormula indicator) const {
    return from_formula(DType::boolean, line(n_), [&](const Coordinates& at) { return indicator(at[0]); });
  }

  Parts roots(int64_t count, int64_t denominator, PlaceFormula numerator) const {
    const Expr formula = numerator(graph::position_symbols(line(count))[0]);
    const auto part = [&](int which) {
      return apply_primitive(graph::RootOfUnity(formula, denominator, which), {}, {dtype_, line(count)});
    };
    return {part(0), part(1)};
  }

  Value moved(const Value& x, int64_t count, PlaceFormula source) const {
    Shape shape = x.shape();
    shape[axis_] = count;
    return reindex(x, shape, [&](Coordinates at) {
      at[axis_] = source(at[axis_]);
      return at;
    });
  }

  Value folded(const Value& x) const {
    return moved(x, n_, [&](const Expr& i) { return min(2 * i, 2 * (n_ - i) - 1); });
  }

  DType dtype_;
  int axis_;
  int rank_;
  int64_t n_;
};

}  // namespace

Value dct(const Value& x, int64_t axis, int64_t length, int type, double scale, bool orthogonal) {
  require(type >= 1 && type <= 4, "the type must be 1, 2, 3 or 4, got {}", type);
  require(length > (type == 1 ? 1 : 0), "a cosine transform of type {} needs more than {} points", type, length);
  const CosineTransform transform(x, axis, length);
  Value points = transform.fitted(x);
  if (orthogonal && type % 2 == 1) points = transform.weighted(points, std::numbers::sqrt2, type == 1);
  constexpr std::array types{&CosineTransform::first, &CosineTransform::second, &CosineTransform::third,
                             &CosineTransform::fourth};
  Value y = (transform.*types[type - 1])(points);
  if (orthogonal && type <= 2) y = transform.weighted(y, std::numbers::sqrt2 / 2, type == 1);
  return scale == 1 ? y : y * scale;
}

}  // namespace treadle::ops
