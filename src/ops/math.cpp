#include "ops/math.h"

#include <cmath>
#include <numbers>

#include "base/error.h"
#include "graph/primitives/loops.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/float_bits.h"
#include "ops/marks.h"
#include "ops/views.h"

namespace treadle::ops {
namespace {

using std::numbers::ln2;
using std::numbers::pi;

/// Runs `function` on `x` widened, so that its constants are not rounded to a narrow type.
Value widened(std::string_view name, const Value& x, Value (*function)(const Value&)) {
  return known_as(name, {x}, cast(function(widen(x)), x.dtype()));
}

Value with_sign_of(const Value& x, const Value& magnitude) { return where(signbit(x), -magnitude, magnitude); }

/// For 0 to 1: two halvings of the angle leave a tangent under 0.2, where the Taylor series converges quickly.
Value small_atan(Value x) {
  for (int i = 0; i < 2; ++i) x = x / (1 + sqrt(1 + x * x));
  const int terms = x.dtype() == DType::f64 ? 12 : 5;
  const Value square = x * x;
  Value series = scalar(x.dtype(), 1.0 / (2 * terms - 1));
  for (int i = terms - 2; i >= 0; --i) series = 1.0 / (2 * i + 1) - square * series;
  return 4 * x * series;
}

/// Beyond this, 1 is lost beside the square.
constexpr double huge = 1e9;

Value apply_to_pair(std::shared_ptr<const graph::Primitive> primitive, const Value& a, const Value& b) {
  const Shape shape = broadcast_shapes(a.shape(), b.shape());
  return make_node(std::move(primitive), {broadcast_to(a, shape), broadcast_to(b, shape)}, {a.dtype(), shape});
}

}  // namespace

Value sign(const Value& x) {
  const bool has_sign = is_float(x.dtype()) || is_signed_integer(x.dtype());
  return known_as("sign", {x}, where(x > 0, scalar(x.dtype(), 1), has_sign ? where(x < 0, -1, x) : x));
}

Value is_inf(const Value& x) { return equal(abs(x), HUGE_VAL); }

Value log1p(const Value& x) {
  return widened("log1p", x, [](const Value& v) {
    // Near zero the sum 1 + v loses v's low bits; 2 atanh(v / (2 + v)) does not.
    const Value ratio = v / (2 + v);
    const int terms = v.dtype() == DType::f64 ? 10 : 5;
    Value series = scalar(v.dtype(), 1.0 / (2 * terms - 1));
    for (int i = terms - 2; i >= 0; --i) series = 1.0 / (2 * i + 1) + ratio * ratio * series;
    return where(abs(v) < 0.25, 2 * ratio * series, log(1 + v));
  });
}

Value expm1(const Value& x) {
  return widened("expm1", x, [](const Value& v) {
    const Value half = tanh(v * 0.5);
    return where(abs(v) < 0.5, 2 * half / (1 - half), exp(v) - 1);
  });
}

Value tan(const Value& x) {
  return widened("tan", x, [](const Value& v) { return sin(v) / cos(v); });
}

Value atan(const Value& x) {
  return widened("atan", x, [](const Value& v) {
    const Value is_steep = abs(v) > 1;
    const Value angle = small_atan(where(is_steep, 1 / abs(v), abs(v)));
    return with_sign_of(v, where(is_steep, pi / 2 - angle, angle));
  });
}

Value asin(const Value& x) {
  return widened("asin", x, [](const Value& v) { return 2 * atan(v / (1 + sqrt((1 - v) * (1 + v)))); });
}
Value acos(const Value& x) {
  return widened("acos", x, [](const Value& v) { return 2 * atan(sqrt((1 - v) / (1 + v))); });
}

Value cosh(const Value& x) {
  return widened("cosh", x, [](const Value& v) {
    // Through the root, since exp(v) overflows a little before the result does. `minimum` keeps a driver from
    // squaring the root before it halves it.
    const Value root = exp(abs(v) * 0.5);
    return minimum(root * 0.5, root) * root + 0.5 / root / root;
  });
}

Value sinh(const Value& x) {
  return widened("sinh", x, [](const Value& v) { return tanh(v) * cosh(v); });
}

Value asinh(const Value& x) {
  return widened("asinh", x, [](const Value& v) {
    const Value a = abs(v);
    return with_sign_of(v, where(a > huge, log(a) + ln2, log1p(a + a * a / (1 + sqrt(1 + a * a)))));
  });
}

Value acosh(const Value& x) {
  return widened("acosh", x, [](const Value& v) {
    return where(v > huge, log(v) + ln2, log1p(v - 1 + sqrt(v - 1) * sqrt(v + 1)));
  });
}

Value atanh(const Value& x) {
  return widened("atanh", x, [](const Value& v) { return with_sign_of(v, 0.5 * log1p(2 * abs(v) / (1 - abs(v)))); });
}

Value floor_mod(const Value& a, const Value& b) {
  Value remainder = a % b;
  if (!is_signed_integer(a.dtype())) return remainder;
  return where(((remainder < 0) & (b > 0)) | ((remainder > 0) & (b < 0)), remainder + b, remainder);
}

Value fmod(const Value& a, const Value& b) {
  require(a.dtype() == b.dtype(), "fmod needs operands of one type, got {} and {}", a.dtype(), b.dtype());
  const Value magnitude = apply_to_pair(std::make_shared<graph::FloatRemainder>(), abs(a), abs(b));
  return known_as("remainder", {a, b}, with_sign_of(a, magnitude));
}

Value integer_pow(const Value& base, const Value& exponent) {
  return apply_to_pair(std::make_shared<graph::IntegerPower>(), base, exponent);
}

}  // namespace treadle::ops
