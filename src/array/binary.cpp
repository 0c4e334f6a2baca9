#include "array/operands.h"
#include "base/error.h"
#include "ops/arithmetic.h"
#include "ops/complex_math.h"
#include "ops/float_bits.h"
#include "ops/math.h"
#include "ops/views.h"
#include "treadle/array/creation.h"
#include "treadle/array/elementwise.h"

namespace treadle {
namespace {

using array::Kind;
using graph::Value;
using ops::Parts;
using OfOperands = Value (*)(const ops::Operand&, const ops::Operand&);
using OfValues = Value (*)(const Value&, const Value&);
using OfParts = Parts (*)(const Parts&, const Parts&);

/// Two operands, and the type that they are computed in.
class OperandPair {
 public:
  OperandPair(const TensorLike& a, const TensorLike& b, Kind least = Kind::boolean)
      : a_(a), b_(b), promotion_({&a, &b}), dtype_(promotion_.at_least(least)) {}

  DType dtype() const { return dtype_; }
  OperandPair& as(DType dtype) {
    dtype_ = dtype;
    return *this;
  }
  /// As in NumPy, booleans count as int8 where they have no operation of their own.
  OperandPair& as_numbers() { return as(dtype_ == DType::boolean ? DType::i8 : dtype_); }
  OperandPair& for_comparing() { return as(promotion_.holding_literals()); }

  template <class Function>
  Tensor apply(std::string_view name, Function function) const {
    return lazy::in_routine([&] { return lazy::defer(name, function, operand(name, a_), operand(name, b_)); });
  }

 private:
  /// A real operand stays real beside a complex one.
  Tensor operand(std::string_view name, const TensorLike& x) const {
    const Kind kind = x.tensor() != nullptr ? array::kind_of(x.tensor()->dtype()) : array::kind_of(*x.literal());
    const DType dtype = kind == Kind::complex ? dtype_ : ops::real_type(dtype_);
    return with_context(name, [&] { return array::converted(x, dtype, promotion_.device()); });
  }

  const TensorLike& a_;
  const TensorLike& b_;
  array::Promotion promotion_;
  DType dtype_;
};

Tensor of_two_floats(std::string_view name, const TensorLike& a, const TensorLike& b, OfValues function) {
  return OperandPair(a, b, Kind::real).apply(name, function);
}

bool is_uint64_and_signed(const TensorLike& a, const TensorLike& b) {
  return a.tensor() != nullptr && b.tensor() != nullptr && a.tensor()->dtype() == DType::u64 &&
         is_signed_integer(b.tensor()->dtype());
}

/// No type holds both a uint64 and a signed integer, so two uint64 that compare in the same way stand for them.
std::pair<Tensor, Tensor> in_uint64(const Tensor& unsigned_one, const Tensor& signed_one) {
  const Tensor near = array::beside(signed_one, unsigned_one);
  return {where(less(near, 0), 1, unsigned_one), astype(maximum(near, 0), DType::u64)};
}

template <class Function>
Tensor compared(std::string_view name, const TensorLike& a, const TensorLike& b, Function comparison) {
  const bool is_reversed = is_uint64_and_signed(b, a);
  if (!is_reversed && !is_uint64_and_signed(a, b))
    return OperandPair(a, b).for_comparing().as_numbers().apply(name, comparison);
  return lazy::in_routine([&] {
    const auto [x, y] = is_reversed ? in_uint64(*b.tensor(), *a.tensor()) : in_uint64(*a.tensor(), *b.tensor());
    return is_reversed ? compared(name, y, x, comparison) : compared(name, x, y, comparison);
  });
}

Tensor ordered(std::string_view name, const TensorLike& a, const TensorLike& b, OfOperands comparison) {
  return compared(name, a, b, comparison);
}

Tensor extreme_of_two(std::string_view name, const TensorLike& a, const TensorLike& b, OfOperands of_numbers,
                      OfOperands of_booleans) {
  const OperandPair pair(a, b);
  return pair.apply(name, pair.dtype() == DType::boolean ? of_booleans : of_numbers);
}

Tensor logical(std::string_view name, const TensorLike& a, const TensorLike& b, OfOperands function) {
  return OperandPair(a, b).as(DType::boolean).apply(name, function);
}

/// `x` in a type of its kind that is no wider.
Tensor saturated(const Tensor& x, DType dtype) {
  if (!is_integer(dtype) || dtype == x.dtype()) return array::converted(x, dtype);
  const int64_t count = int64_t{1} << bit_width(dtype);
  const int64_t least = is_signed_integer(dtype) ? -count / 2 : 0;
  return array::converted(minimum(maximum(x, least), least + count - 1), dtype);
}

/// The exponent, if it is a number that the power has a cheaper and more exact form for.
std::optional<double> plain_exponent(const TensorLike& exponent) {
  if (exponent.literal() == nullptr) return std::nullopt;
  if (const auto* whole = std::get_if<int64_t>(&exponent.literal()->value)) return static_cast<double>(*whole);
  const auto* real = std::get_if<double>(&exponent.literal()->value);
  return real != nullptr ? std::optional(*real) : std::nullopt;
}

}  // namespace

Tensor add(const TensorLike& a, const TensorLike& b) {
  const OperandPair pair(a, b);
  return pair.dtype() == DType::boolean ? pair.apply<OfOperands>("add", ops::operator|)
                                        : pair.apply<OfParts>("add", ops::operator+);
}

Tensor multiply(const TensorLike& a, const TensorLike& b) {
  const OperandPair pair(a, b);
  return pair.dtype() == DType::boolean ? pair.apply<OfOperands>("multiply", ops::operator&)
                                        : pair.apply<OfParts>("multiply", ops::operator*);
}

Tensor subtract(const TensorLike& a, const TensorLike& b) {
  return OperandPair(a, b).apply<OfParts>("subtract", ops::operator-);
}

Tensor divide(const TensorLike& a, const TensorLike& b) {
  return OperandPair(a, b, Kind::real).apply<OfParts>("divide", ops::operator/);
}

Tensor pow(const TensorLike& a, const TensorLike& b) {
  OperandPair pair(a, b);
  const DType dtype = pair.as_numbers().dtype();
  if (const auto exponent = a.tensor() != nullptr ? plain_exponent(b) : std::nullopt) {
    require(!is_integer(dtype) || *exponent >= 0, "pow: integers have no negative powers; cast them to floats");
    if (*exponent == 2 || *exponent == 3 || *exponent == 0.5 || *exponent == -1) {
      return lazy::in_routine([&] {
        const Tensor x = array::converted(*a.tensor(), dtype);
        return *exponent == 2 ? x * x : *exponent == 3 ? x * x * x : *exponent == -1 ? 1 / x : sqrt(x);
      });
    }
  }
  if (is_integer(dtype)) return pair.apply("pow", ops::integer_pow);
  if (is_float(dtype)) return pair.apply<OfOperands>("pow", ops::pow);
  return pair.apply<OfParts>("pow", [](const Parts& base, const Parts& exponent) {
    return ops::pow(Parts{base.real, imaginary_or_zeros(base)}, exponent);
  });
}

Tensor floor_divide(const TensorLike& a, const TensorLike& b) {
  return OperandPair(a, b).as_numbers().apply("floor_divide", ops::floor_divide);
}
Tensor remainder(const TensorLike& a, const TensorLike& b) {
  return OperandPair(a, b).as_numbers().apply("remainder", ops::floor_remainder);
}

Tensor maximum(const TensorLike& a, const TensorLike& b) {
  return extreme_of_two("maximum", a, b, ops::maximum, ops::operator|);
}
Tensor minimum(const TensorLike& a, const TensorLike& b) {
  return extreme_of_two("minimum", a, b, ops::minimum, ops::operator&);
}

Tensor atan2(const TensorLike& a, const TensorLike& b) { return of_two_floats("atan2", a, b, ops::atan2); }
Tensor hypot(const TensorLike& a, const TensorLike& b) { return of_two_floats("hypot", a, b, ops::hypot); }
Tensor logaddexp(const TensorLike& a, const TensorLike& b) { return of_two_floats("logaddexp", a, b, ops::logaddexp); }
Tensor copysign(const TensorLike& a, const TensorLike& b) { return of_two_floats("copysign", a, b, ops::copysign); }
Tensor nextafter(const TensorLike& a, const TensorLike& b) { return of_two_floats("nextafter", a, b, ops::nextafter); }

Tensor equal(const TensorLike& a, const TensorLike& b) {
  return compared<Value (*)(const Parts&, const Parts&)>("equal", a, b, ops::equal);
}
Tensor not_equal(const TensorLike& a, const TensorLike& b) {
  const auto tracer = +[](const Parts& x, const Parts& y) { return ops::operator~(ops::equal(x, y)); };
  return compared("not_equal", a, b, tracer);
}
Tensor less(const TensorLike& a, const TensorLike& b) { return ordered("less", a, b, ops::operator<); }
Tensor less_equal(const TensorLike& a, const TensorLike& b) { return ordered("less_equal", a, b, ops::operator<=); }
Tensor greater(const TensorLike& a, const TensorLike& b) { return ordered("greater", a, b, ops::operator>); }
Tensor greater_equal(const TensorLike& a, const TensorLike& b) {
  return ordered("greater_equal", a, b, ops::operator>=);
}

Tensor logical_and(const TensorLike& a, const TensorLike& b) { return logical("logical_and", a, b, ops::operator&); }
Tensor logical_or(const TensorLike& a, const TensorLike& b) { return logical("logical_or", a, b, ops::operator|); }
Tensor logical_xor(const TensorLike& a, const TensorLike& b) { return logical("logical_xor", a, b, ops::operator^); }

Tensor bitwise_and(const TensorLike& a, const TensorLike& b) {
  return OperandPair(a, b).apply<OfOperands>("bitwise_and", ops::operator&);
}
Tensor bitwise_or(const TensorLike& a, const TensorLike& b) {
  return OperandPair(a, b).apply<OfOperands>("bitwise_or", ops::operator|);
}
Tensor bitwise_xor(const TensorLike& a, const TensorLike& b) {
  return OperandPair(a, b).apply<OfOperands>("bitwise_xor", ops::operator^);
}
Tensor bitwise_left_shift(const TensorLike& a, const TensorLike& b) {
  return OperandPair(a, b).as_numbers().apply("bitwise_left_shift", ops::shift_left);
}
Tensor bitwise_right_shift(const TensorLike& a, const TensorLike& b) {
  return OperandPair(a, b).as_numbers().apply("bitwise_right_shift", ops::shift_right);
}

Tensor make_complex(const TensorLike& real, const TensorLike& imag) {
  const auto tracer = +[](const Value& x, const Value& y) {
    const sym::Shape shape = ops::broadcast_shapes(x.shape(), y.shape());
    return Parts{ops::broadcast_to(ops::widen(x), shape), ops::broadcast_to(ops::widen(y), shape)};
  };
  return OperandPair(real, imag, Kind::real).apply("make_complex", tracer);
}

Tensor where(const Tensor& condition, const TensorLike& if_true, const TensorLike& if_false) {
  const TensorLike chooser = condition;
  const array::Promotion promotion({&chooser, &if_true, &if_false});
  const Device device = promotion.device();
  Parts (*const choose)(const Value&, const Parts&, const Parts&) = ops::where;
  return lazy::in_routine([&] {
    if (condition.dtype() != DType::boolean) return where(astype(condition, DType::boolean), if_true, if_false);
    return lazy::defer("where", choose, condition, array::converted(if_true, promotion.dtype(), device),
                       array::converted(if_false, promotion.dtype(), device));
  });
}

Tensor clip(const Tensor& x, const std::optional<TensorLike>& lowest, const std::optional<TensorLike>& highest) {
  return lazy::in_routine([&] {
    Tensor clipped = x;
    for (const std::optional<TensorLike>& bound : {lowest, highest}) {
      if (bound && bound->tensor() != nullptr) clipped = array::beside(clipped, *bound->tensor());
    }
    clipped = copy(clipped);
    if (lowest) clipped = OperandPair(clipped, *lowest).for_comparing().apply<OfOperands>("clip", ops::maximum);
    if (highest) clipped = OperandPair(clipped, *highest).for_comparing().apply<OfOperands>("clip", ops::minimum);
    return array::kind_of(clipped.dtype()) == array::kind_of(x.dtype()) ? saturated(clipped, x.dtype()) : clipped;
  });
}

Tensor isclose(const TensorLike& a, const TensorLike& b, double rtol, double atol, bool equal_nan) {
  const array::Promotion promotion({&a, &b});
  return lazy::in_routine([&] {
    const Tensor x = array::converted(a, promotion.at_least(Kind::real), promotion.device());
    const Tensor y = array::converted(b, x.dtype(), promotion.device());
    const Tensor close = equal(x, y) | (isfinite(y) & (abs(x - y) <= atol + rtol * abs(y)));
    return equal_nan ? close | (isnan(x) & isnan(y)) : close;
  });
}

}  // namespace treadle
