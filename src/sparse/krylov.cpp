#include "base/error.h"
#include "blas/operands.h"
#include "sparse/basis.h"
#include "sparse/iteration.h"

namespace treadle::sparse {
namespace {

void queue_all(std::vector<Tensor> tensors, std::initializer_list<Tensor> more) {
  tensors.insert(tensors.end(), more);
  eval(tensors);
}

class ConjugateGradients final : public Method {
 public:
  explicit ConjugateGradients(const Cycle& cycle)
      : cycle_(cycle), d_(zeros_like(cycle.r)), r_(cycle.r), p_(cycle.preconditioned(r_)), rho_(real(inner(r_, p_))) {
    queue({});
  }

  Tensor step(int64_t /*number*/, const Tensor& is_needed) override {
    const Tensor q = cycle_.a(p_);
    const Tensor alpha = rho_ / real(inner(p_, q));
    r_ = r_ - alpha * q;
    const Tensor squares = real(inner(r_, r_));
    d_ = where(is_needed & isfinite(squares), d_ + alpha * p_, d_);
    const Tensor z = cycle_.preconditioned(r_);
    const Tensor rho = cycle_.preconditioner ? real(inner(r_, z)) : squares;
    p_ = z + rho / rho_ * p_;
    rho_ = rho;
    return sqrt(squares);
  }

  void queue(std::vector<Tensor> others) override { queue_all(std::move(others), {d_, r_, p_, rho_}); }
  Tensor correction(int64_t /*steps*/) const override { return d_; }

 private:
  const Cycle& cycle_;
  Tensor d_;
  Tensor r_;
  Tensor p_;
  Tensor rho_;
};

class StabilizedBiconjugateGradients final : public Method {
 public:
  explicit StabilizedBiconjugateGradients(const Cycle& cycle)
      : cycle_(cycle), d_(zeros_like(cycle.r)), r_(cycle.r), p_(r_), rho_(inner(r_, r_)) {
    queue({});
  }

  Tensor step(int64_t /*number*/, const Tensor& is_needed) override {
    const Tensor first_direction = cycle_.preconditioned(p_);
    const Tensor v = cycle_.a(first_direction);
    const Tensor alpha = rho_ / inner(cycle_.r, v);
    const Tensor s = r_ - alpha * v;
    const Tensor second_direction = cycle_.preconditioned(s);
    const Tensor t = cycle_.a(second_direction);
    const Tensor squares = real(inner(t, t));
    // The first half of the step may have left nothing to do.
    const Tensor omega = where(squares > 0, inner(t, s) / squares, 0);
    r_ = s - omega * t;
    Tensor norm = length(r_);
    d_ = where(is_needed & isfinite(norm), d_ + alpha * first_direction + omega * second_direction, d_);
    const Tensor rho = inner(cycle_.r, r_);
    p_ = r_ + rho / rho_ * (alpha / omega) * (p_ - omega * v);
    rho_ = rho;
    return norm;
  }

  void queue(std::vector<Tensor> others) override { queue_all(std::move(others), {d_, r_, p_, rho_}); }
  Tensor correction(int64_t /*steps*/) const override { return d_; }

 private:
  const Cycle& cycle_;
  Tensor d_;
  Tensor r_;
  Tensor p_;
  Tensor rho_;
};

/// The preconditioner goes on the right, so that the residual is that of the system itself. A step changes only what
/// lies beyond the earlier steps' results, so one that was not needed does no harm.
class MinimalResiduals final : public Method {
 public:
  explicit MinimalResiduals(const Cycle& cycle)
      : cycle_(cycle),
        basis_(cycle.most_steps + 1, cycle.r),
        newest_(cycle.r),
        rotations_(eye(basis_.capacity(), basis_.capacity(), 0, linalg::options_of(cycle.r))),
        triangle_(zeros_like(rotations_)) {
    eval({rotations_, triangle_});
  }

  Tensor step(int64_t number, const Tensor& /*is_needed*/) override {
    const Basis::Split first = basis_.split(cycle_.a(cycle_.preconditioned(newest_)), number + 1);
    const Basis::Split second = basis_.split(first.rest, number + 1);
    const Tensor below = linalg::vector_norm(second.rest);
    newest_ = second.rest / below;
    steps_ = number + 1;
    add_column(number, matmul(rotations_, first.coefficients + second.coefficients), below);
    return abs(index(rotations_, {number + 1, 0}));
  }

  void queue(std::vector<Tensor> others) override {
    queue_all(std::move(others), {newest_, rotations_, triangle_});
    basis_.set(steps_, newest_);
  }

  Tensor correction(int64_t steps) const override {
    const Slice used{0, steps};
    const Tensor weights = blas::solve_triangular(index(triangle_, {used, used}), Triangle::upper, Diagonal::stored,
                                                  index(rotations_, {used, Slice{0, 1}}));
    return cycle_.preconditioned(matmul(squeeze(weights, 1), basis_.first(steps)));
  }

 private:
  /// Turns `below` into the diagonal element of `column`.
  void add_column(int64_t number, const Tensor& column, const Tensor& below) {
    const Tensor places = arange(0, basis_.capacity(), 1, {DType::i32, column.device()});
    const Tensor rows = array::as_column(places);
    const Tensor diagonal = index(column, {number});
    const Tensor radius = hypot(abs(diagonal), below);
    const Tensor upper = index(rotations_, {number});
    const Tensor lower = index(rotations_, {number + 1});
    rotations_ = where(equal(rows, number), (array::conjugated(diagonal) * upper + below * lower) / radius,
                       where(equal(rows, number + 1), (diagonal * lower - below * upper) / radius, rotations_));
    triangle_ = where(equal(places, number), where(rows < number, array::as_column(column), radius), triangle_);
  }

  const Cycle& cycle_;
  Basis basis_;
  Tensor newest_;
  int64_t steps_ = 0;
  Tensor rotations_;  ///< The product of those that made the Hessenberg matrix triangular.
  Tensor triangle_;
};

template <class Chosen>
Solution solve_by(std::string_view name, const Operator& a, const Tensor& b, const SolverOptions& options,
                  int64_t longest_cycle = INT64_MAX) {
  return iterate(name, a, b, options, longest_cycle,
                 [](const Cycle& cycle) -> std::unique_ptr<Method> { return std::make_unique<Chosen>(cycle); });
}

}  // namespace

Solution cg(const Operator& a, const Tensor& b, const SolverOptions& options) {
  return solve_by<ConjugateGradients>("cg", a, b, options);
}

Solution bicgstab(const Operator& a, const Tensor& b, const SolverOptions& options) {
  return solve_by<StabilizedBiconjugateGradients>("bicgstab", a, b, options);
}

Solution gmres(const Operator& a, const Tensor& b, const SolverOptions& options) {
  require(options.restart > 0, "gmres: a cycle needs at least one iteration, got {}", options.restart);
  return solve_by<MinimalResiduals>("gmres", a, b, options, std::min(options.restart, b.size()));
}

}  // namespace treadle::sparse
