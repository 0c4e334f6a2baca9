// Lanczos's method with full orthogonalisation. A restart keeps the better half of what it has found.
#include "base/error.h"
#include "ops/complex_arithmetic.h"
#include "sparse/basis.h"
#include "sparse/iteration.h"
#include "treadle/cancel.h"
#include "treadle/random.h"

namespace treadle::sparse {
namespace {

Tensor random_vector(random::Generator& generator, int64_t size, DType dtype) {
  return astype(generator.uniform({size}, -1, 1, ops::real_type(dtype)), dtype);
}

class Lanczos {
 public:
  Lanczos(Operator a, const Tensor& start, int64_t size)
      : a_(std::move(a)),
        size_(size),
        basis_(size + 1, start / linalg::vector_norm(start)),
        generator_(1, *start.device()),
        projection_(zeros({basis_.capacity(), basis_.capacity()}, linalg::options_of(start))),
        coupling_(zeros({}, linalg::real_options_of(start))) {}

  /// Fills the basis, and gives the eigenpairs of the operator within it.
  linalg::Eigen extend() {
    for (; count_ < size_; ++count_) step();
    return linalg::eigh(index(projection_, {Slice{0, size_}, Slice{0, size_}}), Triangle::upper);
  }

  Tensor residuals(const linalg::Eigen& pairs) const { return coupling_ * abs(index(pairs.vectors, {-1})); }
  Tensor in_full(const Tensor& vectors) const { return matmul(matrix_transpose(basis_.first(size_)), vectors); }

  void restart(const linalg::Eigen& kept) {
    count_ = kept.values.size();
    const int64_t spare = basis_.capacity() - count_;
    const Tensor weights = pad(matrix_transpose(kept.vectors), {{0, spare}, {0, basis_.capacity() - size_}});
    assign(weights, {count_, size_}, 1);
    basis_.recombine(weights);
    projection_ =
        eye(basis_.capacity(), basis_.capacity(), 0, linalg::options_of(weights)) * pad(kept.values, {{0, spare}});
    eval(projection_);
  }

 private:
  void step() {
    const Tensor next = [&] {
      const Tensor product = a_(basis_.vector(count_));
      const Basis::Split first = basis_.split(product, count_ + 1);
      const Tensor size = linalg::vector_norm(first.rest);
      // Where the basis holds a whole invariant subspace, the rest is noise, and the search goes on at random.
      const Tensor is_new = size > 8 * linalg::epsilon_of(size) * linalg::vector_norm(first.coefficients);
      const Basis::Split second = basis_.split(
          where(is_new, first.rest / size, random_vector(generator_, product.size(), product.dtype())), count_ + 1);
      const Tensor weight = where(is_new, size, 0);
      const Tensor remaining = length(second.rest);
      const Tensor is_this_column = equal(arange(0, basis_.capacity(), 1, {DType::i32, size.device()}), count_);
      projection_ =
          where(is_this_column, array::as_column(first.coefficients + weight * second.coefficients), projection_);
      coupling_ = weight * remaining;
      return second.rest / remaining;
    }();
    eval({next, projection_, coupling_});
    basis_.set(count_ + 1, next);
  }

  Operator a_;
  int64_t size_;
  int64_t count_ = 0;
  Basis basis_;
  random::Generator generator_;
  Tensor projection_;  ///< Its upper triangle.
  Tensor coupling_;    ///< Of the last vector to the one after it.
};

Tensor best_first(const Tensor& values, Wanted wanted) {
  const bool by_magnitude = wanted == Wanted::largest_magnitude || wanted == Wanted::smallest_magnitude;
  return argsort(by_magnitude ? abs(values) : values, 0,
                 wanted == Wanted::largest_magnitude || wanted == Wanted::largest);
}

linalg::Eigen some_of(const linalg::Eigen& pairs, const Tensor& order, int64_t count) {
  const Tensor which = sort(index(order, {Slice{0, count}}));
  return {take(pairs.values, which), take(pairs.vectors, which, 1)};
}

}  // namespace

linalg::Eigen eigsh(const Operator& a, const Tensor& given_start, const LanczosOptions& options) {
  const int64_t rows = given_start.size();
  const int64_t size = std::min(options.basis_size.value_or(std::max<int64_t>(2 * options.count + 1, 20)), rows);
  require(a && given_start.shape().size() == 1, "eigsh: expected an operator and a vector, got the shape {}",
          given_start.shape());
  require(options.count > 0 && options.count < size,
          "eigsh: the count must be above 0, and below both the {} rows and the size of the basis, got {}", rows,
          options.count);
  require<Unsupported>(!is_tracing(), "eigsh waits for the device, so it cannot be compiled");
  const Tensor product = linalg::as_floats(a(given_start));
  Lanczos lanczos(checked("eigsh", a), asarray(given_start, linalg::options_of(product)), size);

  const int64_t most = options.max_restarts.value_or(10 * rows);
  for (int64_t restarts = 0;; ++restarts) {
    CancellationScope::check();
    const linalg::Eigen pairs = with_context("eigsh", [&] { return lanczos.extend(); });
    const Tensor order = best_first(pairs.values, options.wanted);
    const linalg::Eigen best = some_of(pairs, order, options.count);
    const Tensor allowed =
        maximum(options.tolerance * abs(best.values), linalg::epsilon_of(product) * max(abs(pairs.values)));
    if (size == rows || !linalg::is_seen(lanczos.residuals(best) > allowed))
      return {best.values, lanczos.in_full(best.vectors)};
    require<LinAlgError>(restarts < most, "eigsh did not converge in {} restarts; try a larger basis", most);
    lanczos.restart(some_of(pairs, order, (options.count + size) / 2));
  }
}

linalg::Eigen eigsh(const Matrix& a, const LanczosOptions& options) {
  require<LinAlgError>(a.shape()[0] == a.shape()[1], "eigsh: expected a square matrix, got the shape {}", a.shape());
  random::Generator generator(0, a.device());
  return eigsh(Operator(a.to(Format::csr)), random_vector(generator, a.shape()[0], a.dtype()), options);
}

}  // namespace treadle::sparse
