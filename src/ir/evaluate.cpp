#include "ir/evaluate.h"

#include <bit>
#include <cmath>

#include "base/error.h"

namespace treadle::ir {
namespace {

template <class T>
bool compare(Op op, T a, T b) {
  switch (op) {
    case Op::equal: return a == b;
    case Op::not_equal: return a != b;
    case Op::less: return a < b;
    default: return a <= b;
  }
}

template <class Real>
Real evaluate_real(Op op, Real a, Real b, Real c) {
  switch (op) {
    case Op::negate: return -a;
    case Op::abs: return std::abs(a);
    case Op::floor: return std::floor(a);
    case Op::ceil: return std::ceil(a);
    case Op::trunc: return std::trunc(a);
    case Op::round: return std::nearbyint(a);
    case Op::sqrt: return std::sqrt(a);
    case Op::fast_exp2: return std::exp2(a);
    case Op::fast_log2: return std::log2(a);
    case Op::fast_reciprocal: return 1 / a;
    case Op::exp: return std::exp(a);
    case Op::log: return std::log(a);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::tanh: return std::tanh(a);
    case Op::erf: return std::erf(a);
    case Op::pow: return std::pow(a, b);
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::min: return a < b || std::isnan(a) ? a : b;
    case Op::max: return a > b || std::isnan(a) ? a : b;
    case Op::fma: return std::fma(a, b, c);
    default: fail("{} does not take floats", op);
  }
}

/// Works on 128 bits, where signed and unsigned values both fit; the caller wraps the result.
uint64_t evaluate_integer(Op op, int bits, __int128_t a, __int128_t b, __int128_t c) {
  const auto product = static_cast<__uint128_t>(a) * static_cast<__uint128_t>(b);
  const uint64_t top_aligned = static_cast<uint64_t>(a) << (64 - bits);
  switch (op) {
    case Op::negate: return -a;
    case Op::abs: return a < 0 ? -a : a;
    case Op::bit_not: return ~a;
    case Op::popcount: return std::popcount(top_aligned);
    case Op::leading_zeros: return std::min(std::countl_zero(top_aligned), bits);
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return product;
    case Op::multiply_high: return product >> bits;
    case Op::fma: return product + c;
    case Op::divide: return b == 0 ? 0 : a / b;
    case Op::remainder: return b == 0 ? 0 : a % b;
    case Op::min: return std::min(a, b);
    case Op::max: return std::max(a, b);
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::shift_left: return a << (b & (bits - 1));
    case Op::shift_right: return a >> (b & (bits - 1));
    default: fail("{} does not take integers", op);
  }
}

__int128_t exact_integer(const Scalar& scalar) {
  return is_signed_integer(scalar.dtype) ? __int128_t{scalar.to_integer()} : __int128_t{scalar.bits};
}

}  // namespace

Scalar evaluate(Op op, DType result, std::span<const Scalar> operands) {
  const Scalar& a = operands[0];
  const Scalar& b = operands[operands.size() > 1 ? 1 : 0];
  const Scalar& c = operands.back();
  if (op == Op::cast) return a.cast(result);
  if (op == Op::bitcast) return {result, a.bits};
  if (op == Op::select) return a.bits != 0 ? b : c;
  if (op == Op::is_nan) return Scalar::from_bits(result, std::isnan(a.to_double()) ? 1 : 0);
  if (is_comparison(op)) {
    const bool holds =
        is_float(a.dtype) ? compare(op, a.to_double(), b.to_double()) : compare(op, exact_integer(a), exact_integer(b));
    return Scalar::from_bits(result, holds ? 1 : 0);
  }
  if (result == DType::f64)
    return Scalar::from_double(result, evaluate_real(op, a.to_double(), b.to_double(), c.to_double()));
  if (result == DType::f32) {
    const auto real = [](const Scalar& x) { return std::bit_cast<float>(static_cast<uint32_t>(x.bits)); };
    return {result, std::bit_cast<uint32_t>(evaluate_real(op, real(a), real(b), real(c)))};
  }
  const uint64_t bits = evaluate_integer(op, bit_width(result), exact_integer(a), exact_integer(b), exact_integer(c));
  return Scalar::from_bits(result, result == DType::boolean ? bits & 1 : bits);
}

}  // namespace treadle::ir
