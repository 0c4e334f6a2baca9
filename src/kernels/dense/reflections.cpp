#include "kernels/dense/reflections.h"

#include "kernels/dense/product.h"
#include "kernels/dense/substitution.h"

namespace treadle::kernels::dense {

Stack Reflections::room_for(Recipe& recipe, const Stack& target) const {
  Stack room = Stack::scratch(recipe, target.type, {target.count, overlaps.columns, target.columns}, target.order);
  // Products read past the rows that a narrow last strip sets, so those must be finite.
  recipe.zero(room.memory);
  return room;
}

/// What each reflection takes from a column depends on what the earlier ones took, through the overlaps of their
/// vectors, which is a triangular system.
void Reflections::apply_strip(Recipe& recipe, const Index& first, const Stack& target, const Stack& room,
                              Direction direction) const {
  const NumberType& type = target.type;
  const Index steps = min(overlaps.rows - first, width);
  const Stack strip = vectors.block(first, first, target.rows, steps);
  const Stack weights = room.block(0, 0, steps, target.columns);
  multiply(recipe, {.a = strip.adjoint(),
                    .b = target,
                    .c = weights,
                    .typical = {width, ceil_div(room.columns, 4), vectors.rows},
                    .effect = Product::Effect::replace,
                    .may_split = true});

  const bool is_forwards = direction == Direction::forwards;
  const auto step_of = [&](const Index& turn) { return is_forwards ? turn : steps - 1 - turn; };
  for_each_team(recipe, "weigh", {target.count * target.columns, width, type.bytes(width)}, [&](const Team& team) {
    const Condition has_step = team.exists && team.rank < steps;
    const Matrix known = overlaps.block(first, 0, steps, steps).in(team.k, team.job / target.columns, has_step);
    const Matrix column = weights.in(team.k, team.job / target.columns, has_step);
    const Index own = step_of(team.rank);
    const Number tau = is_forwards ? conjugate(known.load(own, own)) : known.load(own, own);
    const auto overlap = [&](const Index&, const Index& turn, const Condition& guard) {
      return is_forwards ? known.load(own, turn, guard) : conjugate(known.load(step_of(turn), own, guard));
    };
    const auto finish = [&](const Number& rest) { return tau * rest; };
    const Index j = team.job % target.columns;
    column.store(own, j, substitute(team, type, {steps, overlap, finish}, column.load(own, j)));
  });
  multiply(recipe, {strip, weights, target, {ceil_div(vectors.rows, 2), ceil_div(room.columns, 8), width}});
}

void Reflections::multiply_into(Recipe& recipe, const Stack& target, bool is_upper_triangular) const {
  const Stack room = room_for(recipe, target);
  const Index strips = ceil_div(overlaps.rows, width);
  recipe.repeat(strips, [&](const Index& undone) {
    const Index first = (strips - 1 - undone) * width;
    const Index column = is_upper_triangular ? first : 0;
    apply_strip(recipe, first, target.block(first, column, target.rows - first, target.columns - column), room,
                Direction::backwards);
  });
}

}  // namespace treadle::kernels::dense
