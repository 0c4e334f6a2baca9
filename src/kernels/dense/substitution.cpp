#include "kernels/dense/substitution.h"

#include "ir/assembler.h"
#include "kernels/dense/dense.h"
#include "kernels/dense/product.h"

namespace treadle::kernels::dense {
namespace {

constexpr int triangle_block = 32;

using ElementOf = FunctionRef<Number(const Builder&, const Coordinates&, const Condition& guard)>;

/// Adds a kernel that solves for every column of a stack of `shape`.
void substitute_columns(Recipe& recipe, const NumberType& type, const Shape& shape, int capacity,
                        bool has_unit_diagonal, ElementOf a, ElementOf b,
                        FunctionRef<void(const Builder&, const Coordinates&, const Number&, const Condition&)> store) {
  for_each_team(recipe, "substitute", {shape[0] * shape[2], capacity, type.bytes(capacity)}, [&](const Team& team) {
    const Builder& k = team.k;
    const Coordinates at{team.job / shape[2], team.rank, team.job % shape[2]};
    const Condition has_row = team.exists && team.rank < shape[1];
    const Number diagonal = has_unit_diagonal ? type.of(k, 1) : a(k, {at[0], team.rank, team.rank}, has_row);
    const auto coefficient = [&](const Index& row, const Index& column, const Condition& guard) {
      return a(k, {at[0], row, column}, guard);
    };
    const auto finish = [&](const Number& rest) { return has_unit_diagonal ? rest : rest / diagonal; };
    store(k, at, substitute(team, type, {shape[1], coefficient, finish}, b(k, at, has_row)), has_row);
  });
}

void build_small_triangle(Recipe& recipe, const TriangularProblem& problem, const Config&) {
  substitute_columns(
      recipe, problem.b.type(), problem.b.shape(), capacity_for(recipe.hints(), problem.a.shape()[1]),
      problem.has_unit_diagonal, [&](const auto&... where) { return problem.a.load(where...); },
      [&](const auto&... where) { return problem.b.load(where...); },
      [&](const auto&... element) { problem.x.store(element...); });
}

void build_blocked_triangle(Recipe& recipe, const TriangularProblem& problem, const Config&) {
  const Index size = problem.a.shape()[1];
  const Stack a = Stack::filled(recipe, problem.a.type(), problem.a.shape(), Stack::Order::by_columns,
                                [&](const Builder& k, const Coordinates& at, const Condition& guard) {
                                  return problem.a.load(k, at, guard && at[2] <= at[1]);
                                });
  const Stack x = Stack::copy_of(recipe, problem.b, Stack::Order::by_columns);
  recipe.repeat(ceil_div(size, triangle_block), [&](const Index& block) {
    const Index first = block * triangle_block;
    const Index height = min(size - first, triangle_block);
    substitute_in_place(recipe, a.block(first, first, height, height), x.block(first, 0, height, x.columns),
                        triangle_block, problem.has_unit_diagonal);

    const Index next = first + triangle_block;
    const Index depth = finished_half(block) * triangle_block;
    const Index rows = max(min(depth, size - next), 0);
    multiply(recipe, {a.block(next, next - depth, rows, depth),
                      x.block(next - depth, 0, depth, x.columns),
                      x.block(next, 0, rows, x.columns),
                      {ceil_div(size, 16), x.columns, 128}});
  });
  copy(recipe, x, problem.x);
}

const Variant<TriangularProblem> small_triangle{
    .name = "small",
    .applies = [](const TriangularProblem& problem,
                  const Capabilities&) { return problem.a.shape()[1] <= triangle_block; },
    .build = build_small_triangle,
};

const Variant<TriangularProblem> blocked_triangle{
    .name = "blocked",
    .applies = [](const TriangularProblem&, const Capabilities&) -> Condition { return true; },
    .build = build_blocked_triangle,
};

}  // namespace

Number substitute(const Team& team, const NumberType& type, const Substitution& system, const Number& right_side) {
  const Builder& k = team.k;
  const bool shuffles = team.size <= k.subgroup_width();
  const std::optional<Matrix> solved = shuffles ? std::nullopt : std::optional(team.shared(type, team.size, 1));
  const NumberVariable own(k, right_side);
  const auto eliminate = [&](const Index& column) {
    Number known = system.finish(own.get());
    const Number kept = choose(equal(team.rank, column), known, own.get());
    if (shuffles) {
      const Index lane = k.lane_index() - team.rank + column;
      known = map_parts(known, [&](const Value& part) { return shuffle(part, lane); });
    } else {
      solved->store(column, 0, known, equal(team.rank, column));
      team.sync();
      known = solved->load(column, 0);
    }
    const Condition is_below = team.exists && team.rank > column && team.rank < system.rows;
    own.set(choose(is_below, multiply_add(-system.coefficient(team.rank, column, is_below), known, kept), kept));
  };
  // Unrolled, the loads of all the coefficients can start at once.
  shuffles && !k.assembler().capabilities().slow_compiler ? k.unrolled(team.size, eliminate)
                                                          : k.loop(min(system.rows, team.size), eliminate);
  return own.get();
}

void substitute_in_place(Recipe& recipe, const Stack& a, const Stack& x, int capacity, bool has_unit_diagonal) {
  substitute_columns(
      recipe, x.type, {x.count, x.rows, x.columns}, capacity, has_unit_diagonal,
      [&](const auto&... where) { return a.load(where...); }, [&](const auto&... where) { return x.load(where...); },
      [&](const Builder& k, const Coordinates& at, const Number& value, const Condition& guard) {
        x.in(k, at[0]).store(at[1], at[2], value, guard);
      });
}

void solve_triangular(Recipe& recipe, const TriangularProblem& problem) {
  build_best(recipe, "triangular", problem, {&small_triangle, &blocked_triangle});
}

}  // namespace treadle::kernels::dense
