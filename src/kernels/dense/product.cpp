#include "kernels/dense/product.h"

namespace treadle::kernels::dense {
namespace {

gemm::Source real_source(const Stack& stack) {
  return gemm::Source::in_memory(stack.memory, stack.order == Stack::Order::by_rows,
                                 [stack](const Index& matrix, const Index& outer, const Index& depth) {
                                   return gemm::Source::Address{stack.place(matrix, outer, depth), true};
                                 });
}

/// A complex product is a real one with the parts of `a` along its depth, and those of `c` along its columns.
gemm::Source complex_source(const Stack& stack, bool is_right) {
  return {stack.order == Stack::Order::by_rows,
          [=](const Builder& k, const Index& matrix, const Index& outer, const Index& depth, const Condition& guard) {
            const Index part = is_right ? (outer + depth) % 2 : depth % 2;
            const Index place = stack.place(matrix, is_right ? outer / 2 : outer, depth / 2);
            const Value value = stack.memory.in(k).load(place * 2 + part, guard);
            const Condition squares_i = is_right && equal(outer % 2, 0) && equal(depth % 2, 1);
            const Condition is_negated = stack.is_conjugated ? equal(part, 1) && !squares_i : squares_i;
            return select(is_negated, -value, value);
          }};
}

}  // namespace

void multiply(Recipe& recipe, const Product& product) {
  const auto& [a, b, c, typical, effect, may_split, is_lower, tf32] = product;
  if (c.order == Stack::Order::by_columns) {
    return multiply(recipe, {b.transposed(),
                             a.transposed(),
                             c.transposed(),
                             {typical[1], typical[0], typical[2]},
                             effect,
                             may_split,
                             false,
                             tf32});
  }
  const NumberType& type = c.type;
  const int parts = type.parts();
  gemm::Problem problem{
      {c.count, c.rows, c.columns * parts, a.columns * parts, type.dtype, tf32},
      type.is_complex ? complex_source(a, false) : real_source(a),
      type.is_complex ? complex_source(b.transposed(), true) : real_source(b.transposed()),
      [&](const Builder& k, const Index& matrix, const Index& row, const Index& column, const Value& value,
          const Condition& guard) {
        const Buffer memory = product.c.memory.in(k);
        const Index index = product.c.place(matrix, row, column / parts) * parts + column % parts;
        memory.store(index, product.effect == Product::Effect::subtract ? memory.load(index, guard) - value : value,
                     guard);
      },
      [&](const Index& end_row, const Index& first_column) {
        return !product.is_lower || first_column < end_row * parts;
      }};
  if (effect == Product::Effect::subtract) {
    problem.minuend = {c.memory, [&](const Index& matrix, const Index& row, const Index& column) {
                         return product.c.place(matrix, row, column / parts) * parts + column % parts;
                       }};
  }
  multiply(recipe, problem, {c.count, typical[0], typical[1] * parts, typical[2] * parts, type.dtype, tf32}, may_split);
}

void multiply(Recipe& recipe, const gemm::Problem& problem, const gemm::Sizes& usual, bool may_split) {
  const Capabilities& capabilities = recipe.capabilities();
  const bool has_units = gemm::matrix_shape_for(usual, capabilities).has_value();
  Config config =
      (has_units ? gemm::mma_configurations : gemm::plain_configurations)(usual, capabilities, recipe.hints())[0];
  if (!may_split) config["parts"] = 1;
  (has_units ? gemm::build_mma : gemm::build_plain)(recipe, problem, config);
}

}  // namespace treadle::kernels::dense
