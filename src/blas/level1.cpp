#include <cfloat>
#include <cmath>

#include "base/error.h"
#include "blas/operands.h"

namespace treadle::blas {
namespace {

Routine on_two_vectors(std::string_view name, const Tensor& x, const Tensor& y) {
  require(x.shape().empty() || y.shape().empty() || x.shape().back() == y.shape().back(),
          "{}: expected vectors of one length, got the shapes {} and {}", name, x.shape(), y.shape());
  return {name, {{x, 1}, {y, 1}}};
}

Tensor taxicab_size(const Tensor& x) { return is_complex(x.dtype()) ? abs(real(x)) + abs(imag(x)) : abs(x); }

Tensor extreme_position(std::string_view name, const Tensor& x,
                        Tensor (*find)(const Tensor&, std::optional<int64_t>, bool)) {
  const Routine routine(name, {{x, 1}});
  if (x.shape().back() == 0) return full({x.shape().begin(), x.shape().end() - 1}, -1, {.device = x.device()});
  return routine.finish(find(taxicab_size(x), -1, false));
}

/// Each new value depends on both old ones, which the first write may overwrite.
void replace_both(const Routine& routine, const Tensor& x, const Tensor& y, const Tensor& new_x, const Tensor& new_y) {
  require(x.shape() == y.shape(), "the vectors must have one shape, got {} and {}", x.shape(), y.shape());
  const std::vector<Tensor> values{treadle::copy(new_x), treadle::copy(new_y)};
  eval(values);
  routine.update(x, values[0]);
  routine.update(y, values[1]);
}

}  // namespace

void copy(const Tensor& x, const Tensor& y) { on_two_vectors("copy", x, y).update(y, x); }

void swap(const Tensor& x, const Tensor& y) { replace_both(on_two_vectors("swap", x, y), x, y, y, x); }

void scal(const TensorLike& alpha, const Tensor& x) {
  const Routine routine("scal", {{x, 1}});
  // Adding -0 changes nothing, and an update in place takes one pass. But that would ignore NaNs if alpha were 0.
  const auto* number = alpha.literal() != nullptr ? std::get_if<double>(&alpha.literal()->value) : nullptr;
  if (number != nullptr && std::abs(*number) >= FLT_MIN && bit_width(x.dtype()) >= 32)
    return routine.update(x, routine.scalar(-0.0), alpha);
  routine.update(x, routine.scalar(alpha) * x);
}

void axpy(const TensorLike& alpha, const Tensor& x, const Tensor& y) {
  const Routine routine = on_two_vectors("axpy", x, y);
  routine.update(y, routine.scaled(alpha, x), 1);
}

Tensor dot(const Tensor& x, const Tensor& y) {
  const Routine routine = on_two_vectors("dot", x, y);
  return routine.finish(sum(x * y, -1));
}

Tensor dotc(const Tensor& x, const Tensor& y) {
  const Routine routine = on_two_vectors("dotc", x, y);
  return routine.finish(sum(conjugated(x) * y, -1));
}

Tensor dsdot(const Tensor& x, const Tensor& y) {
  const Routine routine = on_two_vectors("dsdot", x, y);
  return routine.finish(sum(astype(x, DType::f64) * astype(y, DType::f64), -1));
}

Tensor nrm2(const Tensor& x) {
  const Routine routine("nrm2", {{x, 1}});
  if (x.shape().back() == 0) return asum(x);
  const bool has_parts = is_complex(x.dtype());
  const Tensor largest = max(has_parts ? maximum(abs(real(x)), abs(imag(x))) : abs(x), -1, true);
  const Tensor scale = where(isfinite(largest) & (largest > 0), largest, 1);
  const Tensor unit = x / scale;
  const Tensor squares = has_parts ? square(real(unit)) + square(imag(unit)) : square(unit);
  return routine.finish(squeeze(scale * sqrt(sum(squares, -1, true)), -1));
}

Tensor asum(const Tensor& x) {
  const Routine routine("asum", {{x, 1}});
  return routine.finish(sum(taxicab_size(x), -1));
}

Tensor iamax(const Tensor& x) { return extreme_position("iamax", x, argmax); }
Tensor iamin(const Tensor& x) { return extreme_position("iamin", x, argmin); }

void rot(const Tensor& x, const Tensor& y, const TensorLike& c, const TensorLike& s) {
  const Routine routine = on_two_vectors("rot", x, y);
  routine.require_real("c", c);
  const Tensor cosine = routine.scalar(c);
  const Tensor sine = routine.scalar(s);
  replace_both(routine, x, y, cosine * x + sine * y, cosine * y - conjugated(sine) * x);
}

void rotm(const Tensor& x, const Tensor& y, const Tensor& parameters) {
  const Routine routine = on_two_vectors("rotm", x, y);
  routine.require_real("x", x);
  require(parameters.shape() == Shape{5}, "rotm: expected 5 parameters, got the shape {}", parameters.shape());
  const auto parameter = [&](int64_t position) { return routine.scalar(index(parameters, {position})); };
  // The flag says which entries are implied: -2 for the identity, 0 for a diagonal of ones, 1 for 1 and -1 beside it.
  const Tensor flag = parameter(0);
  const Tensor h11 = where(equal(flag, 0), 1, parameter(1));
  const Tensor h21 = where(flag > 0, -1, parameter(2));
  const Tensor h12 = where(flag > 0, 1, parameter(3));
  const Tensor h22 = where(equal(flag, 0), 1, parameter(4));
  const Tensor is_identity = equal(flag, -2);
  replace_both(routine, x, y, where(is_identity, x, h11 * x + h12 * y), where(is_identity, y, h21 * x + h22 * y));
}

}  // namespace treadle::blas
