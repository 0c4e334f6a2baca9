// The inverse functions and tanh use the formulas of Kahan's "Branch Cuts for Complex Elementary Functions".
#include "ops/complex_math.h"

#include <cmath>
#include <numbers>

#include "ops/arithmetic.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/float_bits.h"
#include "ops/marks.h"
#include "ops/math.h"

namespace treadle::ops {
namespace {

constexpr double right_angle = std::numbers::pi / 2;

Value number_like(const Value& x, double value) { return scalar(x.dtype(), value); }

/// `result`, whose gradient comes from the rule called `name`.
Parts known_as(std::string_view name, std::initializer_list<Parts> operands, const Parts& result) {
  std::vector<Value> parts;
  for (const Parts& z : operands) parts.insert(parts.end(), {z.real, imaginary_or_zeros(z)});
  const std::vector<Value> marked = ops::known_as(name, std::move(parts), {result.real, result.imaginary});
  return {marked[0], marked[1]};
}

/// The mirror image in the diagonal, which takes each odd circular function to its hyperbolic one.
Parts swapped(const Parts& z) { return {z.imaginary, z.real}; }

/// Whether 1 is lost beside the square of `z`.
Value is_far(const Parts& z) { return (abs(z.real) > 1e9) | (abs(z.imaginary) > 1e9); }

/// cos(angle), but 1 where the angle has none and `keeps_factor`: an infinite or zero factor then stays what it is.
Value cosine_or_one(const Value& angle, const Value& keeps_factor) {
  return where(keeps_factor & ~is_finite(angle), 1, cos(angle));
}

/// cosh(a) times `factor`, by way of the root, since cosh(a) may overflow where the product does not.
Value times_cosh(const Value& a, const Value& factor) {
  const Value root = exp(abs(a) * 0.5);
  return where(abs(a) > 20, root * factor * 0.5 * root, cosh(a) * factor);
}

Value log_magnitude(const Parts& z) {
  const Value larger = maximum(abs(z.real), abs(z.imaginary));
  const Value smaller = minimum(abs(z.real), abs(z.imaginary));
  const Value is_near_one = (larger > 0.5) & (larger < 2);
  const Value ratio = where(equal(larger, 0), 0, smaller / larger);
  const Value excess = where(is_near_one, (larger - 1) * (larger + 1) + smaller * smaller, ratio * ratio);
  return where(is_inf(z.real) | is_inf(z.imaginary), HUGE_VAL,
               where(is_near_one, 0, log(larger)) + 0.5 * log1p(excess));
}

Parts scaled_log(const Parts& z, double factor) {
  return map_parts(log(z), [&](const Value& part) { return part * factor; });
}

}  // namespace

Parts sign(const Parts& z) {
  const Value length = abs(z);
  const Value is_undefined = is_nan(z.real) | is_nan(z.imaginary);
  const Value is_zero = equal(length, 0);
  return map_parts(z, [&](const Value& part) {
    return where(is_undefined, NAN, where(is_zero, 0, part / where(is_zero, 1, length)));
  });
}

Parts sqrt(const Parts& z) {
  const auto& [a, b] = z;
  const Value is_large = (abs(a) > 1) | (abs(b) > 1);
  const Value scale = where(is_large, 0.125, number_like(a, 8));
  const Value root = sqrt(abs(a) * scale + hypot(a * scale, b * scale)) * where(is_large, 2, number_like(a, 0.25));
  const Value larger = where(is_inf(b), HUGE_VAL, root);
  const Value smaller = where(is_inf(b), HUGE_VAL, where(equal(larger, 0), 0, abs(b) * 0.5 / larger));
  return known_as("complex_sqrt", {z}, {where(a < 0, smaller, larger), copysign(where(a < 0, larger, smaller), b)});
}

Parts exp(const Parts& z) {
  const auto& [a, b] = z;
  const Value root = exp(a * 0.5);
  const Value sine = where(equal(a, -HUGE_VAL) & ~is_finite(b), 0, sin(b));
  return known_as("complex_exp", {z},
                  {root * cosine_or_one(b, is_inf(a)) * root, where(equal(b, 0), b, root * sine * root)});
}

Parts expm1(const Parts& z) {
  const auto& [a, b] = z;
  const Parts power = exp(z);
  const Value half_sine = sin(b * 0.5);
  return known_as(
      "complex_expm1", {z},
      {where(abs(a) < 1, expm1(a) * cos(b) - 2 * half_sine * half_sine + 0, power.real - 1), power.imaginary});
}

Parts log(const Parts& z) { return known_as("complex_log", {z}, {log_magnitude(z), atan2(z.imaginary, z.real)}); }

Parts log1p(const Parts& z) {
  const auto& [a, b] = z;
  const Parts plain = log(Parts{a + 1, b});
  return known_as(
      "complex_log1p", {z},
      {where((abs(a) < 0.5) & (abs(b) < 0.5), 0.5 * log1p(a * (2 + a) + b * b), plain.real), plain.imaginary});
}

Parts log2(const Parts& z) { return scaled_log(z, std::numbers::log2e); }
Parts log10(const Parts& z) { return scaled_log(z, std::numbers::log10e); }

Parts pow(const Parts& base, const Parts& exponent) {
  const Parts power =
      where(~is_nonzero(base) & (exponent.real > 0), Parts{number_like(base.real, 0)}, exp(exponent * log(base)));
  return known_as("complex_pow", {base, exponent},
                  where(is_nonzero(exponent), power, Parts{number_like(base.real, 1)}));
}

Parts sinh(const Parts& z) {
  const auto& [a, b] = z;
  return known_as("complex_sinh", {z},
                  {times_cosh(a, tanh(a) * cosine_or_one(b, is_inf(a) | equal(a, 0))),
                   where(equal(b, 0), b, times_cosh(a, sin(b)))});
}

Parts cosh(const Parts& z) {
  const auto& [a, b] = z;
  const Value zero = copysign(number_like(a, 0), a) * copysign(number_like(a, 1), sin(b));
  return known_as("complex_cosh", {z},
                  {times_cosh(a, cosine_or_one(b, is_inf(a))),
                   where(equal(a, 0) | equal(b, 0), zero, times_cosh(a, tanh(a) * sin(b)))});
}

Parts tanh(const Parts& z) {
  const auto& [a, b] = z;
  const Value tangent = tan(b);
  const Value secant_squared = 1 + tangent * tangent;
  const Value sine = sinh(a);
  const Value divisor = 1 + secant_squared * sine * sine;
  const Parts near{where(equal(a, 0), a, secant_squared * cosh(a) * sine / divisor), tangent / divisor};
  const Value tail = 4 * tangent / secant_squared * exp(-2 * abs(a));
  const Parts far{copysign(number_like(a, 1), a), where(is_inf(a), copysign(number_like(a, 0), b), tail)};
  const Parts result = where((abs(a) > 20) & (is_inf(a) | is_finite(b)), far, near);
  return known_as("complex_tanh", {z}, {result.real, where(equal(b, 0), b, result.imaginary)});
}

Parts sin(const Parts& z) { return swapped(sinh(swapped(z))); }
Parts cos(const Parts& z) { return conj(cosh(swapped(z))); }
Parts tan(const Parts& z) { return swapped(tanh(swapped(z))); }

Parts asin(const Parts& z) {
  const auto& [a, b] = z;
  const Parts below = sqrt(Parts{1 - a, -b});
  const Parts above = sqrt(Parts{1 + a, b});
  const Value far = is_far(z);
  const Value run = where(far, abs(b), below.real * above.real - below.imaginary * above.imaginary);
  const Value height = asinh(below.real * above.imaginary - below.imaginary * above.real);
  return known_as(
      "complex_asin", {z},
      {where(equal(a, 0), a, atan2(a, run)), copysign(where(far, log_magnitude(z) + std::numbers::ln2, height), b)});
}

Parts acos(const Parts& z) {
  const auto& [a, b] = z;
  const Parts below = sqrt(Parts{1 - a, -b});
  const Parts above = sqrt(Parts{1 + a, b});
  const Value far = is_far(z);
  const Value angle = atan2(where(far, abs(b), below.real), where(far, a, above.real));
  const Value height = asinh(below.real * above.imaginary - below.imaginary * above.real);
  return known_as("complex_acos", {z},
                  {where(equal(a, 0), right_angle, where(far, angle, 2 * angle)),
                   -copysign(where(far, log_magnitude(z) + std::numbers::ln2, height), b)});
}

Parts asinh(const Parts& z) { return swapped(asin(swapped(z))); }

Parts acosh(const Parts& z) {
  const Parts angle = acos(z);
  return known_as("complex_acosh", {z}, {abs(angle.imaginary), copysign(angle.real, z.imaginary)});
}

Parts atanh(const Parts& z) {
  const auto& [a, b] = z;
  const Value x = abs(a);
  const Value gap = hypot(1 - x, b);
  // The gap's square may underflow.
  const Value near = where(gap < 0.5, 0.5 * (log(hypot(1 + x, b)) - log(gap)), 0.25 * log1p(4 * x / (gap * gap)));
  const Value far = is_far(z);
  const Value real = where(is_inf(gap) | equal(a, 0), 0, where(far, x / gap / gap, near));
  const Value angle = 0.5 * atan2(2 * b, (1 - x) * (1 + x) - b * b);
  return known_as(
      "complex_atanh", {z},
      {copysign(real, a), where(far & (is_inf(b) | ~is_nan(a + b)), copysign(number_like(a, right_angle), b), angle)});
}

Parts atan(const Parts& z) { return swapped(atanh(swapped(z))); }

}  // namespace treadle::ops
