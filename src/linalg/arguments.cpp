#include "linalg/arguments.h"

#include <cfloat>

#include "array/operands.h"
#include "base/error.h"
#include "ops/complex_arithmetic.h"
#include "ops/float_bits.h"

namespace treadle::linalg {

Tensor as_floats(const Tensor& x) {
  const Tensor floats = array::inexact(asarray(x));
  return bit_width(floats.dtype()) < 32 ? astype(floats, DType::f32) : floats;
}

Tensor matrices(std::string_view name, const Tensor& a) {
  require<LinAlgError>(a.shape().size() >= 2, "{}: expected a matrix or a stack of them, got the shape {}", name,
                       a.shape());
  return as_floats(a);
}

Tensor square_matrices(std::string_view name, const Tensor& a) {
  Tensor floats = matrices(name, a);
  require<LinAlgError>(row_count(a) == column_count(a), "{}: expected square matrices, got the shape {}", name,
                       a.shape());
  return floats;
}

System::System(std::string_view name, const Tensor& given_a, const Tensor& given_b)
    : a(given_a), b(given_b), is_vector(given_b.shape().size() == 1) {
  with_context(name, [&] {
    const array::Promotion promotion(std::vector{a, b});
    const DType dtype = promotion.at_least(array::Kind::real);
    for (Tensor* x : {&a, &b}) *x = as_floats(asarray(*x, {dtype, x->device().value_or(promotion.device())}));
    if (a.device() != b.device()) lazy::fail_apart("a and b", *a.device()->context(), *b.device()->context());
  });
  a = matrices(name, a);
  if (is_vector) b = as_column(b);
  require(b.shape().size() >= 2 && row_count(b) == row_count(a), "{}: b needs {} rows, but has the shape {}", name,
          row_count(a), given_b.shape());
  with_context(name, [&] { broadcast_shapes(batch_of(a), batch_of(b)); });
}

bool is_seen(const Tensor& flags) {
  return !is_tracing() && flags.size() > 0 && astype(any(flags), DType::i32).to_vector<int32_t>()[0] != 0;
}

TensorOptions real_options_of(const Tensor& x) { return {ops::real_type(x.dtype()), x.device()}; }

double epsilon_of(const Tensor& x) { return ops::real_type(x.dtype()) == DType::f64 ? DBL_EPSILON : FLT_EPSILON; }

Tensor identities(const Shape& batch, int64_t rows, int64_t columns, const TensorOptions& options) {
  return copy(broadcast_to(eye(rows, columns, 0, options), array::joined(batch, {rows, columns})));
}

Tensor scale_of(const Tensor& x, const Axes& axes) {
  const Tensor size = is_complex(x.dtype()) ? maximum(abs(real(x)), abs(imag(x))) : abs(x);
  const Tensor largest = x.size() > 0 ? max(size, axes, true) : sum(size, axes, true);
  const double smallest = largest.dtype() == DType::f64 ? DBL_MIN : FLT_MIN;
  const Tensor power = clip(lazy::defer("scale", ops::without_fraction, largest), smallest, 0.5 / smallest);
  return where(isfinite(largest) & (largest > 0), power, 1);
}

}  // namespace treadle::linalg
