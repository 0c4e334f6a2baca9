#include "kernels/scan/carries.h"

namespace treadle::kernels {

Carries::Carries(Recipe& recipe, const ScanProblem& problem, Index pieces)
    : problem_(problem), pieces_(std::move(pieces)) {
  for (const DType dtype : problem.monoid.dtypes) parts_.push_back(recipe.scratch(dtype, problem.rows * pieces_));
}

Index Carries::slot(const Index& row, const Index& piece) const {
  return problem_.across ? piece * problem_.rows + row : row * pieces_ + piece;
}

Tuple Carries::load(const Builder& k, const Index& row, const Index& piece, const Condition& guard) const {
  Tuple tuple;
  for (const Memory& part : parts_) tuple.push_back(part.in(k).load(slot(row, piece), guard));
  return tuple;
}

void Carries::record(const Builder& k, const Index& row, const Index& piece, const Tuple& total,
                     const Condition& guard) const {
  for (size_t i = 0; i < parts_.size(); ++i) parts_[i].in(k).store(slot(row, piece), total[i], guard);
}

void Carries::scan(Recipe& recipe) {
  const Carries scanned(recipe, problem_, pieces_);
  kernels::scan(recipe, {problem_.rows, pieces_, problem_.across, problem_.monoid,
                         std::bind_front(&Carries::load, this), std::bind_front(&Carries::record, &scanned)});
  parts_ = scanned.parts_;
}

Tuple Carries::before(const Builder& k, const Index& row, const Index& piece, const Condition& guard) const {
  return choose(piece > 0, load(k, row, piece - 1, guard && piece > 0), problem_.monoid.identity(k));
}

}  // namespace treadle::kernels
