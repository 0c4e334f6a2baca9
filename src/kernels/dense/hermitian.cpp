#include "kernels/dense/dense.h"
#include "kernels/dense/divide_and_conquer.h"
#include "kernels/dense/tridiagonal_form.h"
#include "kernels/pointwise/invocations.h"

namespace treadle::kernels::dense {

void decompose_hermitian(Recipe& recipe, const EigenProblem& problem) {
  const NumberType type = problem.a.type();
  const TridiagonalForm form = reduce_to_tridiagonal(recipe, problem.a, problem.vectors.is_wanted());
  const TridiagonalSpectrum spectrum = decompose_tridiagonal(recipe, form.bands, form.q.has_value());
  for_each_invocation(recipe, "eigenvalues", problem.values.shape, [&](const Builder& k, const Coordinates& at) {
    problem.values.store(k, at, spectrum.values.load(k, {at[0], 0, at[1]}).real, true);
  });
  if (!form.q) return;
  const Stack vectors = Stack::filled(recipe, type, problem.a.shape(), Stack::Order::by_columns,
                                      [&](const Builder& k, const Coordinates& at, const Condition& guard) {
                                        return type.of(k, spectrum.vectors.load(k, at, guard).real);
                                      });
  form.q->multiply_into(recipe, vectors, false);
  copy(recipe, vectors, problem.vectors);
}

}  // namespace treadle::kernels::dense
