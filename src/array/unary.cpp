#include "array/operands.h"
#include "ops/arithmetic.h"
#include "ops/complex_math.h"
#include "ops/float_bits.h"
#include "ops/math.h"
#include "ops/nn.h"
#include "treadle/array/creation.h"
#include "treadle/array/elementwise.h"

namespace treadle {
namespace {

using graph::Value;
using ops::Parts;
using RealFunction = Value (*)(const Value&);
using ComplexFunction = Parts (*)(const Parts&);

Tensor real_or_complex(std::string_view name, const Tensor& x, RealFunction real, ComplexFunction complex) {
  return is_complex(x.dtype()) ? lazy::defer(name, complex, x) : lazy::defer(name, real, x);
}

Tensor of_floats(std::string_view name, const Tensor& x, RealFunction real, ComplexFunction complex = nullptr) {
  return lazy::in_routine([&] {
    return complex != nullptr ? real_or_complex(name, array::inexact(x), real, complex)
                              : lazy::defer(name, real, array::inexact(x));
  });
}

Tensor rounded(std::string_view name, const Tensor& x, RealFunction function) {
  return array::kind_of(x.dtype()) < array::Kind::real ? copy(x) : lazy::defer(name, function, x);
}

/// Whether `test` holds for either part, or with `needs_both` for both. An integer is tested as 0.
Tensor classified(std::string_view name, const Tensor& x, RealFunction test, bool needs_both) {
  if (array::kind_of(x.dtype()) < array::Kind::real) return full_like(x, needs_both, {.dtype = DType::boolean});
  const auto tracer = +[](const Parts& z, RealFunction holds, bool both) {
    if (!z.imaginary) return holds(z.real);
    return both ? ops::operator&(holds(z.real), holds(z.imaginary)) : ops::operator|(holds(z.real), holds(z.imaginary));
  };
  return lazy::defer(name, tracer, x, test, needs_both);
}

}  // namespace

Tensor abs(const Tensor& x) {
  Value (*const magnitude)(const Parts&) = ops::abs;
  return x.dtype() == DType::boolean ? copy(x) : lazy::defer("abs", magnitude, x);
}

Tensor negative(const Tensor& x) { return real_or_complex("negative", x, ops::operator-, ops::operator-); }
Tensor positive(const Tensor& x) { return copy(x); }

Tensor sign(const Tensor& x) {
  // NumPy's sign of -0 is 0.
  return real_or_complex(
      "sign", x,
      [](const Value& real) { return ops::where(ops::operator<(real, 0), ops::sign(real), ops::abs(ops::sign(real))); },
      ops::sign);
}

Tensor square(const Tensor& x) { return multiply(x, x); }
Tensor reciprocal(const Tensor& x) { return divide(1, x); }

Tensor floor(const Tensor& x) { return rounded("floor", x, ops::floor); }
Tensor ceil(const Tensor& x) { return rounded("ceil", x, ops::ceil); }
Tensor trunc(const Tensor& x) { return rounded("trunc", x, ops::trunc); }
Tensor round(const Tensor& x) {
  return is_complex(x.dtype()) ? defer(lazy::by_parts("round"), ops::round, x) : rounded("round", x, ops::round);
}

Tensor real(const Tensor& x) {
  return is_complex(x.dtype()) ? lazy::defer("real", +[](const Parts& z) { return z.real; }, x) : copy(x);
}
Tensor imag(const Tensor& x) { return lazy::defer("imag", ops::imaginary_or_zeros, x); }
Tensor conj(const Tensor& x) { return is_complex(x.dtype()) ? lazy::defer("conj", ops::conj, x) : copy(x); }
Tensor angle(const Tensor& x) {
  return lazy::in_routine([&] { return atan2(imag(x), real(x)); });
}

Tensor sqrt(const Tensor& x) { return of_floats("sqrt", x, ops::sqrt, ops::sqrt); }
Tensor exp(const Tensor& x) { return of_floats("exp", x, ops::exp, ops::exp); }
Tensor expm1(const Tensor& x) { return of_floats("expm1", x, ops::expm1, ops::expm1); }
Tensor log(const Tensor& x) { return of_floats("log", x, ops::log, ops::log); }
Tensor log1p(const Tensor& x) { return of_floats("log1p", x, ops::log1p, ops::log1p); }
Tensor log2(const Tensor& x) { return of_floats("log2", x, ops::log2, ops::log2); }
Tensor log10(const Tensor& x) { return of_floats("log10", x, ops::log10, ops::log10); }
Tensor sin(const Tensor& x) { return of_floats("sin", x, ops::sin, ops::sin); }
Tensor cos(const Tensor& x) { return of_floats("cos", x, ops::cos, ops::cos); }
Tensor tan(const Tensor& x) { return of_floats("tan", x, ops::tan, ops::tan); }
Tensor asin(const Tensor& x) { return of_floats("asin", x, ops::asin, ops::asin); }
Tensor acos(const Tensor& x) { return of_floats("acos", x, ops::acos, ops::acos); }
Tensor atan(const Tensor& x) { return of_floats("atan", x, ops::atan, ops::atan); }
Tensor sinh(const Tensor& x) { return of_floats("sinh", x, ops::sinh, ops::sinh); }
Tensor cosh(const Tensor& x) { return of_floats("cosh", x, ops::cosh, ops::cosh); }
Tensor tanh(const Tensor& x) { return of_floats("tanh", x, ops::tanh, ops::tanh); }
Tensor asinh(const Tensor& x) { return of_floats("asinh", x, ops::asinh, ops::asinh); }
Tensor acosh(const Tensor& x) { return of_floats("acosh", x, ops::acosh, ops::acosh); }
Tensor atanh(const Tensor& x) { return of_floats("atanh", x, ops::atanh, ops::atanh); }
Tensor erf(const Tensor& x) { return of_floats("erf", x, ops::erf); }
Tensor sigmoid(const Tensor& x) { return of_floats("sigmoid", x, ops::sigmoid); }
Tensor relu(const Tensor& x) { return lazy::defer("relu", ops::relu, x); }

Tensor isnan(const Tensor& x) { return classified("isnan", x, ops::is_nan, false); }
Tensor isinf(const Tensor& x) { return classified("isinf", x, ops::is_inf, false); }
Tensor isfinite(const Tensor& x) { return classified("isfinite", x, ops::is_finite, true); }
Tensor signbit(const Tensor& x) { return of_floats("signbit", x, ops::signbit); }

Tensor logical_not(const Tensor& x) {
  return lazy::defer("logical_not", +[](const Parts& z) { return ops::operator~(is_nonzero(z)); }, x);
}
Tensor bitwise_invert(const Tensor& x) {
  const RealFunction invert = ops::operator~;
  return lazy::defer("bitwise_invert", invert, x);
}

}  // namespace treadle
