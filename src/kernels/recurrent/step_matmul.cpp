// For large batches: each round is a matrix product. The cell is its epilogue where a round has one gate.
#include "kernels/matmul/matmul.h"
#include "kernels/pointwise/pointwise.h"
#include "kernels/recurrent/stepwise.h"

namespace treadle::kernels {
namespace {

void build_step_matmul(Recipe& recipe, const RecurrentProblem& problem, const Config&) {
  const Index& directions = problem.directions;
  const Index& hidden = problem.hidden;
  const Strided weights = arranged(recipe, problem.weights, {0, 1, 2}, 16 / byte_width(problem.dtype()));
  const StepwiseLayer layer(recipe, problem, problem.dtype());
  layer.build([&](const Index& step, const Cell::Round& round, const Strided& operand) {
    const auto finish = [&](const Builder& k, const Coordinates& at, const Condition& guard, std::vector<Value> sums) {
      layer.finish_round(k, layer.begin_round(k, Unit(k, problem, {at[0], at[1], at[2], guard}), step), step, round,
                         std::move(sums));
    };
    const auto multiply_into = [&](const Output& output) {
      const Strided transposed{weights.memory,
                               weights.index({0, round.first_gate * hidden, 0}),
                               {weights.strides[0], 1, weights.strides[1]}};
      // Both are padded with zeros, and taking that in keeps the product from packing them again.
      const Index depth = operand.strides[1];
      matmul(recipe, {Input::from(operand, {directions, problem.batch, depth}, {0, 1, 2}),
                      Input::from(transposed, {directions, depth, round.gates * hidden}, {0, 2, 1}), output,
                      recipe.options().tf32});
    };
    const Shape shape{directions, problem.batch, round.gates * hidden};
    if (round.gates == 1) {
      return multiply_into({problem.compute_dtype(),
                            shape,
                            {0, 1, 2},
                            true,
                            [&](const Builder& k, const Coordinates& at, const Value& sum, const Condition& guard) {
                              finish(k, at, guard, {sum});
                            }});
    }
    const Strided products = recipe.scratch(problem.compute_dtype(), shape, {0, 1, 2});
    multiply_into(Output::to(products, shape, {0, 1, 2}));
    for_each_element(recipe, "recurrent_cell", {directions, problem.batch, hidden}, {0, 1, 2}, problem.compute_dtype(),
                     [&](const Builder& k, const Coordinates& at) {
                       std::vector<Value> sums(round.gates);
                       for (int gate = 0; gate < round.gates; ++gate)
                         sums[gate] = products.memory.in(k).load(products.index({at[0], at[1], gate * hidden + at[2]}));
                       finish(k, at, true, std::move(sums));
                     });
  });
}

}  // namespace

const Variant<RecurrentProblem> step_matmul_recurrent{
    .name = "step_matmul",
    .applies = [](const RecurrentProblem&, const Capabilities&) -> Condition { return true; },
    .preferred = [](const RecurrentProblem& problem, const Capabilities& capabilities) -> Condition {
      const bool has_matrix_units = bit_width(problem.dtype()) == 16 && !capabilities.matrix_shapes.empty();
      return capabilities.simd_loops || problem.usual_batch > (has_matrix_units ? 16 : 128);
    },
    .build = build_step_matmul,
};

}  // namespace treadle::kernels
