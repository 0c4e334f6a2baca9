#include "base/math.h"
#include "blas/operands.h"
#include "graph/primitives/substitute.h"
#include "lazy/write.h"
#include "ops/views.h"

namespace treadle::blas {
namespace {

ops::Parts solve_block(const ops::Parts& a, const ops::Parts& b, bool has_unit_diagonal) {
  sym::Shape square = b.real.shape();
  square.back() = square.end()[-2];
  const graph::Substitute primitive(has_unit_diagonal);
  if (!b.imaginary) return {apply_primitive(primitive, {ops::broadcast_to(a.real, square), b.real}, b.real.type())};
  const std::vector<graph::Value> x =
      make_results(std::make_shared<graph::Substitute>(primitive),
                   {ops::broadcast_to(a.real, square), ops::broadcast_to(a.imaginary, square), b.real, b.imaginary},
                   {b.real.type(), b.real.type()});
  return {x[0], x[1]};
}

/// Solves in place, by halves, which leaves nearly all the arithmetic to matrix products. The halves are cut at powers
/// of two, so that a system of any size needs few plans.
class BlockedSolver {
 public:
  BlockedSolver(const Tensor& a, Triangle triangle, Diagonal diagonal, const Tensor& x)
      : a_(a), x_(x), is_lower_(triangle == Triangle::lower), has_unit_diagonal_(diagonal == Diagonal::unit) {}

  void solve(int64_t first, int64_t end) const {
    if (end - first <= kernels::SubstitutionProblem::most_rows) return substitute(first, end);
    const int64_t middle = first + floor_power_of_two(end - first - 1);
    const Slice top{first, middle};
    const Slice bottom{middle, end};
    const Slice& early = is_lower_ ? top : bottom;
    const Slice& late = is_lower_ ? bottom : top;
    solve(*early.start, *early.stop);
    store(late, rows(late) - matmul(index(a_, {Ellipsis(), late, early}), rows(early)));
    solve(*late.start, *late.stop);
  }

 private:
  Tensor rows(const Slice& which) const { return index(x_, {Ellipsis(), which, Slice()}); }

  /// At once, since a pending step would fuse with the next into plans that are seldom seen again.
  void store(const Slice& which, const Tensor& value) const {
    lazy::write(rows(which), {value});
    eval(x_);
  }

  void substitute(int64_t first, int64_t end) const {
    // Backwards, an upper triangle is a lower one.
    const Slice order =
        is_lower_ ? Slice{first, end} : Slice{end - 1, first > 0 ? std::optional(first - 1) : std::nullopt, -1};
    store(order,
          lazy::defer("trsm", solve_block, index(a_, {Ellipsis(), order, order}), rows(order), has_unit_diagonal_));
  }

  const Tensor& a_;
  const Tensor& x_;
  bool is_lower_;
  bool has_unit_diagonal_;
};

}  // namespace

Tensor solve_triangular(const Tensor& a, Triangle triangle, Diagonal diagonal, const Tensor& b) {
  Tensor x = treadle::copy(b);
  if (x.size() > 0) BlockedSolver(a, triangle, diagonal, x).solve(0, row_count(b));
  return x;
}

}  // namespace treadle::blas
