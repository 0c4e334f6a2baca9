// Rotations are found on the device, so that a sweep of them never waits for it.
#include "base/error.h"
#include "blas/operands.h"
#include "ops/arithmetic.h"
#include "ops/complex_math.h"
#include "ops/create.h"
#include "ops/float_bits.h"
#include "ops/indexing.h"
#include "ops/views.h"

namespace treadle::ops {
namespace {

/// r, z, c and s.
std::vector<Value> real_rotation(const Value& a, const Value& b) {
  const Value a_leads = abs(a) > abs(b);
  const Value r = where(equal(b, 0), a, copysign(hypot(a, b), where(a_leads, a, b)));
  const Value c = where(equal(b, 0), 1, a / r);
  const Value s = where(equal(b, 0), 0, b / r);
  return {r, where(a_leads | equal(b, 0), s, where(equal(c, 0), 1, 1 / c)), c, s};
}

std::vector<Parts> complex_rotation(const Parts& a, const Parts& b) {
  const Parts one{scalar(a.real.dtype(), 1)};
  const Parts length{hypot(abs(a), abs(b))};
  const Parts phase = where(is_nonzero(a), sign(a), one);
  const Value turns = is_nonzero(b);
  return {where(turns, phase * length, a), b, where(turns, Parts{abs(a)} / length, one),
          where(turns, phase * conj(b) / length, b)};
}

/// The power of 4096 whose square brings `weight` back between 4096^-2 and 4096^2.
Value rescaling(const Value& weight) {
  const bool is_wide = weight.dtype() == DType::f64;
  const Value steps = where(is_finite(weight) & not_equal(weight, 0), trunc(log2(abs(weight)) / 24), 0);
  const Value exponent = cast(steps, is_wide ? DType::i64 : DType::i32) * 12 + (is_wide ? 1023 : 127);
  return bitcast(exponent << (is_wide ? 52 : 23), weight.dtype());
}

/// d1, d2, x1 and the parameters.
std::vector<Value> modified_rotation(const Value& d1, const Value& d2, const Value& x1, const Value& y1) {
  const Value p1 = d1 * x1;
  const Value p2 = d2 * y1;
  const Value x_leads = abs(p1 * x1) > abs(p2 * y1);
  const Value h11 = where(x_leads, 1, p1 / p2);
  const Value h21 = where(x_leads, -y1 / x1, -1);
  const Value h12 = where(x_leads, p2 / p1, 1);
  const Value h22 = where(x_leads, 1, x1 / y1);
  const Value determinant = h11 * h22 - h12 * h21;
  const Value first_weight = where(x_leads, d1, d2) / determinant;
  const Value second_weight = where(x_leads, d2, d1) / determinant;
  const Value first = rescaling(first_weight);
  const Value second = rescaling(second_weight);
  const Value flag = where(not_equal(first, 1) | not_equal(second, 1), -1, cast(~x_leads, d1.dtype()));

  const Value is_identity = (d1 >= 0) & equal(p2, 0);
  const Value has_none = (d1 < 0) | where(x_leads, determinant <= 0, p2 * y1 < 0);
  const auto chosen = [&](const Operand& for_identity, const Operand& for_none, const Value& usual) {
    return where(is_identity, for_identity, where(has_none, for_none, usual));
  };
  std::vector<Value> parameters{chosen(-2, -1, flag), chosen(1, 0, h11 * first), chosen(0, 0, h21 * second),
                                chosen(0, 0, h12 * first), chosen(1, 0, h22 * second)};
  for (Value& parameter : parameters) parameter = expand_dims(parameter, {-1});
  return {chosen(d1, 0, first_weight / first / first), chosen(d2, 0, second_weight / second / second),
          chosen(x1, 0, where(x_leads, x1, y1) * determinant * first), concat(parameters, -1)};
}

}  // namespace
}  // namespace treadle::ops

namespace treadle::blas {

Rotation rotg(const Tensor& a, const Tensor& b) {
  const Routine routine("rotg", {{a, 0}, {b, 0}});
  const std::vector<Tensor> found = is_complex(a.dtype()) ? lazy::defer("rotg", ops::complex_rotation, a, b)
                                                          : lazy::defer("rotg", ops::real_rotation, a, b);
  return {routine.finish(found[0]), found[1], found[2], found[3]};
}

ModifiedRotation rotmg(const Tensor& d1, const Tensor& d2, const Tensor& x1, const Tensor& y1) {
  const Routine routine("rotmg", {{d1, 0}, {d2, 0}, {x1, 0}, {y1, 0}});
  require(bit_width(d1.dtype()) >= 32, "rotmg: expected float32 or float64, got {}", d1.dtype());
  const std::vector<Tensor> found = lazy::defer("rotmg", ops::modified_rotation, d1, d2, x1, y1);
  return {routine.finish(found[0]), found[1], found[2], found[3]};
}

}  // namespace treadle::blas
