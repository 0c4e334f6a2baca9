#include <cmath>

#include "kernels/dense/dense.h"
#include "kernels/dense/product.h"
#include "kernels/dense/team.h"

namespace treadle::kernels::dense {
namespace {

/// Turns each member's row of a strip into that of the factor. The first members hold the block on the diagonal.
std::vector<Number> factor_rows(const Team& team, const NumberType& type, std::vector<Number> row) {
  const int width = static_cast<int>(row.size());
  // Two, so that a step can write its column while the one before is still being read.
  const std::array columns{team.shared(type, width, 1), team.shared(type, width, 1)};
  for (int step = 0; step < width; ++step) {
    const Matrix& column = columns[step % 2];
    column.store(team.rank, 0, row[step], team.rank < width);
    team.sync();
    const Value given = column.load(step, 0).real;
    const Value pivot = select(given > 0, given, NAN);
    // The next step waits for this division, but not for the square root.
    const Number ratio = row[step] / pivot;
    for (int j = step + 1; j < width; ++j) row[j] = multiply_add(-ratio, conjugate(column.load(j, 0)), row[j]);
    row[step] = choose(equal(team.rank, step), type.of(team.k, sqrt(pivot)), ratio * sqrt(pivot));
  }
  return row;
}

void build_small_cholesky(Recipe& recipe, const CholeskyProblem& problem, const Config&) {
  const NumberType type = problem.a.type();
  const Index& size = problem.a.shape()[1];
  const int capacity = capacity_for(recipe, size);
  for_each_team(recipe, "cholesky", {problem.a.shape()[0], capacity, type.bytes(2 * capacity)}, [&](const Team& team) {
    const Builder& k = team.k;
    const Condition has_row = team.exists && team.rank < size;
    std::vector<Number> row(capacity);
    for (int j = 0; j < capacity; ++j) row[j] = problem.a.load(k, {team.job, team.rank, j}, has_row && j <= team.rank);
    row = factor_rows(team, type, std::move(row));
    for (int j = 0; j < capacity; ++j) {
      problem.lower.store(k, {team.job, team.rank, j}, choose(j <= team.rank, row[j], type.of(k, 0)),
                          has_row && j < size);
    }
  });
}

/// Every workgroup factors the block on the diagonal for itself, which saves a launch, and then has rows of its own.
void factor_cholesky_strip(Recipe& recipe, const Stack& a, const NumberOutput& lower, const Index& first, int width) {
  constexpr int team_size = 256;
  const int own_rows = team_size - width;
  const Index groups = max(ceil_div(a.rows - first - width, own_rows), 1);
  for_each_team(recipe, "cholesky_strip", {a.count * groups, team_size}, [&](const Team& team) {
    const Builder& k = team.k;
    const Index group = team.job % groups;
    const Condition is_below = team.rank >= width;
    const Index i = first + team.rank + select(is_below, group * own_rows, 0);
    const Matrix matrix = a.in(k, team.job / groups, i < a.rows);
    std::vector<Number> row(width);
    for (int j = 0; j < width; ++j) row[j] = matrix.load(i, first + j, first + j / 4 * 4 <= i);
    row = factor_rows(team, a.type, std::move(row));
    for (int j = 0; j < width; ++j) matrix.store(i, first + j, row[j], is_below);
    k.when(i < a.rows && (is_below || equal(group, 0)), [&] {
      for (int j = 0; j < width; ++j) lower.store(k, {team.job / groups, i, first + j}, row[j], j <= team.rank);
    });
  });
}

void build_blocked_cholesky(Recipe& recipe, const CholeskyProblem& problem, const Config&) {
  const NumberType type = problem.a.type();
  const Index& size = problem.a.shape()[1];
  const Stack a = Stack::filled(recipe, type, problem.a.shape(), Stack::Order::by_rows,
                                [&](const Builder& k, const Coordinates& at, const Condition& guard) {
                                  problem.lower.store(k, at, type.of(k, 0), guard && at[2] > at[1]);
                                  return problem.a.load(k, at, guard && at[2] <= at[1]);
                                });
  const int width = longest_unrolled(recipe.capabilities());
  recipe.repeat(ceil_div(size, width), [&](const Index& strip) {
    factor_cholesky_strip(recipe, a, problem.lower, strip * width, width);
    const Index next = (strip + 1) * width;
    const Index depth = finished_half(strip) * width;
    const Index rows = max(size - next, 0);
    const Index columns = min(depth, rows);
    multiply(recipe, {.a = a.block(next, next - depth, rows, depth),
                      .b = a.block(next, next - depth, columns, depth).adjoint(),
                      .c = a.block(next, next, rows, columns),
                      .typical = {ceil_div(size, 2), ceil_div(size, 8), 128},
                      .is_lower = true});
  });
}

const Variant<CholeskyProblem> small_cholesky{
    .name = "small",
    .applies = [](const CholeskyProblem& problem,
                  const Capabilities& capabilities) { return problem.a.shape()[1] <= longest_unrolled(capabilities); },
    .build = build_small_cholesky,
};

const Variant<CholeskyProblem> blocked_cholesky{
    .name = "blocked",
    .applies = [](const CholeskyProblem&, const Capabilities&) -> Condition { return true; },
    .build = build_blocked_cholesky,
};

}  // namespace

void factor_cholesky(Recipe& recipe, const CholeskyProblem& problem) {
  build_best(recipe, "cholesky", problem, {&small_cholesky, &blocked_cholesky});
}

}  // namespace treadle::kernels::dense
