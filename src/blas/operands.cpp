#include "blas/operands.h"

#include "array/operands.h"
#include "base/error.h"
#include "lazy/write.h"
#include "ops/complex_arithmetic.h"
#include "ops/rearrange.h"

namespace treadle::blas {
namespace {

bool is_literally(const TensorLike& x, double number) {
  const auto matches = [&]<class T>(T value) {
    return static_cast<std::conditional_t<std::is_arithmetic_v<T>, double, T>>(value) == number;
  };
  return x.literal() != nullptr && std::visit(matches, x.literal()->value);
}

array::Kind kind_of_scalar(const TensorLike& x) {
  return x.tensor() != nullptr ? array::kind_of(x.tensor()->dtype()) : array::kind_of(*x.literal());
}

Tensor band_like(const Tensor& a, int64_t lowest, int64_t highest) {
  const int64_t size = column_count(a);
  return defer(lazy::on_device("triangle", array::device_for(a)), ops::band, size, size, lowest, highest);
}

}  // namespace

Routine::Routine(std::string_view name, std::initializer_list<std::pair<const Tensor&, int>> arrays)
    : name_(name), dtype_(arrays.begin()->first.dtype()), device_(array::device_for(arrays.begin()->first)) {
  require(array::kind_of(dtype_) >= array::Kind::real, "{}: expected floats, got {}", name, dtype_);
  for (const auto& [x, rank] : arrays) {
    require(x.dtype() == dtype_, "{}: expected arrays of one type, got {} and {}", name, dtype_, x.dtype());
    require(array::rank_of(x) >= rank, "{}: expected a {}, got the shape {}", name, rank == 1 ? "vector" : "matrix",
            x.shape());
    require(x.device().has_value(), "{}: an array is on the host; move it to a device with `to`", name);
    if (x.device() != device_) lazy::fail_apart(name, *device_.context(), *x.device()->context());
  }
}

void Routine::require_shape(std::string_view what, const Tensor& x, const Shape& sizes) const {
  require(std::equal(sizes.rbegin(), sizes.rend(), x.shape().rbegin()), "{}: {} must end in the sizes {}, got {}",
          name_, what, sizes, x.shape());
}

void Routine::require_real(std::string_view what, const TensorLike& x) const {
  require(kind_of_scalar(x) != array::Kind::complex, "{}: {} must be real", name_, what);
}

Tensor Routine::scalar(const TensorLike& x) const {
  return with_context(name_, [&] {
    require(x.tensor() == nullptr || x.tensor()->size() == 1, "a scalar must have one element");
    const DType dtype = kind_of_scalar(x) == array::Kind::complex ? dtype_ : ops::real_type(dtype_);
    const Tensor number = array::converted(x, dtype, device_);
    return number.shape().empty() ? number : reshape(number, {});
  });
}

Tensor Routine::scaled(const TensorLike& alpha, const Tensor& x) const {
  if (is_literally(alpha, 1)) return x;
  if (is_literally(alpha, 0)) return zeros_like(x);
  const Tensor factor = scalar(alpha);
  return alpha.literal() != nullptr ? factor * x : where(equal(factor, 0), 0, factor * x);
}

void Routine::update(const Tensor& target, const Tensor& value, const TensorLike& beta,
                     const std::optional<Tensor>& mask) const {
  require(with_context(name_, [&] { return broadcast_shapes(value.shape(), target.shape()); }) == target.shape(),
          "{}: the result has the shape {}, but its array has {}", name_, value.shape(), target.shape());
  lazy::Update change{array::converted(value, dtype_), std::nullopt, mask};
  if (!is_literally(beta, 0)) change.scale = scalar(beta);
  lazy::write(target, change);
}

Tensor apply(Op op, const Tensor& matrix) {
  if (op == Op::none) return matrix;
  return matrix_transpose(op == Op::adjoint ? conjugated(matrix) : matrix);
}

Triangle apply(Op op, Triangle triangle) {
  return (op == Op::none) == (triangle == Triangle::lower) ? Triangle::lower : Triangle::upper;
}

Tensor triangle_mask(const Tensor& a, Triangle triangle, bool with_diagonal) {
  const int64_t nearest = with_diagonal ? 0 : 1;
  return triangle == Triangle::lower ? band_like(a, -column_count(a), -nearest)
                                     : band_like(a, nearest, column_count(a));
}

Tensor diagonal_mask(const Tensor& a) { return band_like(a, 0, 0); }

Tensor triangular(const Tensor& a, Triangle triangle, Diagonal diagonal) {
  const Tensor part = where(triangle_mask(a, triangle), a, 0);
  return diagonal == Diagonal::unit ? where(diagonal_mask(a), 1, part) : part;
}

Tensor mirrored(const Tensor& a, Triangle triangle, Op mirror) {
  const Tensor whole = where(triangle_mask(a, triangle), a, apply(mirror, a));
  return mirror == Op::adjoint && is_complex(a.dtype()) ? where(diagonal_mask(a), real(a), whole) : whole;
}

void update_triangle(const Routine& routine, const Tensor& c, Triangle triangle, Op mirror, const Tensor& value,
                     const TensorLike& beta) {
  if (mirror != Op::adjoint || !is_complex(c.dtype()))
    return routine.update(c, value, beta, triangle_mask(c, triangle));
  const Tensor on_diagonal = diagonal_mask(c);
  const Tensor sum = value + routine.scaled(beta, where(on_diagonal, real(c), c));
  routine.update(c, where(on_diagonal, real(sum), sum), 0, triangle_mask(c, triangle));
}

}  // namespace treadle::blas
