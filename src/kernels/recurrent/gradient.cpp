#include "kernels/recurrent/gradient.h"

#include "kernels/matmul/matmul.h"
#include "kernels/pointwise/invocations.h"
#include "kernels/pointwise/pointwise.h"

namespace treadle::kernels {

void linear_recurrence(Recipe& recipe, const Input& kept, const Input& added, const Input& initial,
                       const Output& before) {
  for_each_invocation(recipe, "linear_recurrence", initial.shape, [&](const Builder& k, const Coordinates& unit) {
    const Variable state = k.variable(initial.load(k, unit, true));
    k.loop(kept.shape[1], [&](const Index& step) {
      const Coordinates at{unit[0], step, unit[1], unit[2]};
      before.store(k, at, state.get(), true);
      state.set(fma(kept.load(k, at, true), state.get(), added.load(k, at, true)));
    });
  });
}

void backward_recurrence(Recipe& recipe, const BackwardRecurrence& problem) {
  const Shape& shape = problem.arriving.shape;
  const Index& directions = shape[0];
  const Index& steps = shape[1];
  const Index& batch = shape[2];
  const Index& hidden = shape[4];
  const int64_t states = sym::constant_of(shape[3]);
  const int64_t gates = sym::constant_of(problem.slopes.shape[4]) - states;
  const DType dtype = problem.weights.dtype;
  const DType wide = compute_type(dtype);

  // Padding the operands keeps the product from packing them in every step.
  const int run = gemm::run_length(dtype);
  const Index depth = round_up(gates * hidden, run);
  const Index width = round_up(hidden, recipe.capabilities().simd_loops ? 64 : run);
  const Strided weights =
      materialize(recipe, dtype, {directions, depth, width}, [&](const Builder& k, const Coordinates& at) {
        return problem.weights.load(k, at, at[1] < gates * hidden && at[2] < hidden);
      });
  const Strided of_products = recipe.scratch(dtype, {directions, batch, depth}, {0, 1, 2});
  const Strided through_weights = recipe.scratch(wide, {directions, batch, width}, {0, 1, 2});
  const Strided carried = recipe.scratch(wide, {states, directions, batch, hidden}, {0, 1, 2, 3});
  for (const Strided* scratch : {&of_products, &through_weights, &carried}) recipe.zero(scratch->memory);

  recipe.repeat(steps, [&](const Index& done) {
    const Index step = steps - 1 - done;
    for_each_element(
        recipe, "cell_gradient", {directions, batch, hidden}, {0, 1, 2}, wide,
        [&](const Builder& k, const Coordinates& at) {
          std::vector<Value> totals;
          for (int64_t state = 0; state < states; ++state) {
            const Coordinates place{at[0], step, at[1], state, at[2]};
            Value total = problem.arriving.load(k, place, true) +
                          carried.memory.in(k).load(carried.index({state, at[0], at[1], at[2]}));
            if (state == 0) total = total + through_weights.memory.in(k).load(through_weights.index(at));
            problem.totals.store(k, place, totals.emplace_back(total), true);
          }
          for (int64_t cause = 0; cause < gates + states; ++cause) {
            Value pull = k.value(wide, 0);
            for (int64_t state = 0; state < states; ++state)
              pull = fma(totals[state], problem.slopes.load(k, {at[0], step, at[1], state, cause, at[2]}, true), pull);
            if (cause < gates) {
              of_products.memory.in(k).store(of_products.index({at[0], at[1], cause * hidden + at[2]}), pull);
            } else {
              carried.memory.in(k).store(carried.index({cause - gates, at[0], at[1], at[2]}), pull);
            }
          }
        });
    matmul(recipe, {Input::from(of_products, {directions, batch, depth}, {0, 1, 2}),
                    Input::from(weights, {directions, depth, width}, {0, 1, 2}),
                    Output::to(through_weights, {directions, batch, width}, {0, 1, 2}), recipe.options().tf32});
  });
}

}  // namespace treadle::kernels
