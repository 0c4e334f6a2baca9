#include "kernels/dense/dense.h"
#include "kernels/dense/matrix.h"
#include "kernels/pointwise/invocations.h"

namespace treadle::kernels::dense {

/// An invocation solves for one column. Swapping rows fills in a second diagonal above the main one.
void solve_tridiagonal(Recipe& recipe, const TridiagonalProblem& problem) {
  const NumberType type = problem.b.type();
  const Shape& shape = problem.b.shape();
  const Index& size = shape[1];
  // For each row of U, divided by its diagonal: the two elements after that, and the right-hand side.
  const Stack reduced = Stack::scratch(recipe, type, {3, size, shape[0] * shape[2]}, Stack::Order::by_rows);

  for_each_invocation(recipe, "tridiagonal", {shape[0], shape[2]}, [&](const Builder& k, const Coordinates& at) {
    const Index system = at[0] * shape[2] + at[1];
    const auto band = [&](int which, const Index& row, const Condition& guard) {
      return problem.bands[which].load(k, {at[0], row}, guard);
    };
    const Number zero = type.of(k, 0);
    const NumberVariable diagonal(k, band(1, 0, true));
    const NumberVariable above(k, band(2, 0, size > 1));
    const NumberVariable side(k, problem.b.load(k, {at[0], 0, at[1]}));
    const Variable is_singular = k.variable(k.value(DType::boolean, false));
    k.loop(size, [&](const Index& row) {
      const Condition has_next = row + 1 < size;
      std::array upper{diagonal.get(), above.get(), zero, side.get()};
      std::array lower{band(0, row + 1, has_next), band(1, row + 1, has_next), band(2, row + 1, row + 2 < size),
                       problem.b.load(k, {at[0], row + 1, at[1]}, has_next)};
      const Value swaps = taxicab_size(lower[0]) > taxicab_size(upper[0]);
      for (size_t i = 0; i < upper.size(); ++i)
        std::tie(upper[i], lower[i]) = std::pair(choose(swaps, lower[i], upper[i]), choose(swaps, upper[i], lower[i]));
      is_singular.set(is_singular.get() | equal(taxicab_size(upper[0]), 0));
      const Number factor = lower[0] / upper[0];
      for (int i = 1; i < 4; ++i) {
        reduced.in(k, i - 1).store(row, system, upper[i] / upper[0]);
        lower[i] = multiply_add(-factor, upper[i], lower[i]);
      }
      diagonal.set(lower[1]);
      above.set(lower[2]);
      side.set(lower[3]);
    });

    const NumberVariable next(k, zero);
    const NumberVariable after_next(k, zero);
    k.loop(size, [&](const Index& undone) {
      const Index row = size - 1 - undone;
      const auto part = [&](int which) { return reduced.load(k, {which, row, system}); };
      const Number x = multiply_add(-part(0), next.get(), multiply_add(-part(1), after_next.get(), part(2)));
      problem.x.store(k, {at[0], row, at[1]}, x);
      after_next.set(next.get());
      next.set(x);
    });
    problem.is_singular.store(k, at, is_singular.get(), true);
  });
}

}  // namespace treadle::kernels::dense
