#include <cmath>

#include "kernels/dense/cholesky_tiles.h"
#include "kernels/dense/product.h"
#include "kernels/dense/team.h"

namespace treadle::kernels::dense {
namespace {

/// Turns each member's row of a strip into that of the factor. The first members hold the block on the diagonal.
std::vector<Number> factor_rows(const Team& team, const NumberType& type, std::vector<Number> row) {
  const int width = static_cast<int>(row.size());
  // Two, so that a step can write its column while the one before is still being read.
  const std::array columns{team.shared(type, width, 1), team.shared(type, width, 1)};
  const Number one = type.of(team.k, 1);
  Value own_pivot = one.real;
  for (int step = 0; step < width; ++step) {
    const Matrix& column = columns[step % 2];
    column.store(team.rank, 0, row[step], team.rank < width);
    team.sync();
    const Value given = column.load(step, 0).real;
    const Value pivot = select(given > 0, given, NAN);
    own_pivot = select(equal(team.rank, step), pivot, own_pivot);
    // Dividing zeros takes the divider's slow path, so all multiply by the reciprocal.
    const Number ratio = row[step] * (1 / pivot);
    for (int j = step + 1; j < width; ++j) row[j] = multiply_add(-ratio, conjugate(column.load(j, 0)), row[j]);
    row[step] = choose(equal(team.rank, step), one, ratio);
  }

  // No step waits for a square root.
  const Matrix& roots = columns[width % 2];
  roots.store(team.rank, 0, type.of(team.k, sqrt(own_pivot)), team.rank < width);
  team.sync();
  for (int j = 0; j < width; ++j) row[j] = row[j] * roots.load(j, 0).real;
  return row;
}

Teams cholesky_teams(const Index& jobs, const NumberType& type, int rows, int width) {
  return {jobs, rows, Team::shared_bytes(type, width, rows) + type.bytes(2 * width)};
}

int widest_cholesky(const Capabilities& capabilities, const NumberType& type, int rows) {
  int width = longest_unrolled(capabilities);
  while (!cholesky_teams(1, type, rows, width).fit(capabilities)) width /= 2;
  return width;
}

void build_small_cholesky(Recipe& recipe, const CholeskyProblem& problem, const Config&) {
  const NumberType type = problem.a.type();
  const Index& size = problem.a.shape()[1];
  const int width = capacity_for(recipe.hints(), size);
  for_each_team(recipe, "cholesky", cholesky_teams(problem.a.shape()[0], type, width, width), [&](const Team& team) {
    const Builder& k = team.k;
    const HeldRows held(team, type, width, width);
    const std::vector<Number> row = held.load([&](const Index& i, const Index& j) {
      return problem.a.load(k, {team.job, i, j}, team.exists && i < size && j <= i);
    });
    held.store(team.rank, factor_rows(team, type, row), [&](const Index& i, const Index& j, const Number& element) {
      problem.lower.store(k, {team.job, i, j}, choose(j <= i, element, type.of(k, 0)),
                          team.exists && i < size && j < size);
    });
  });
}

constexpr int cholesky_team_size = 128;

/// Every workgroup factors the block on the diagonal for itself, which saves a launch, and then has rows of its own.
void factor_cholesky_strip(Recipe& recipe, const Stack& a, const NumberOutput& lower, const Index& first, int width) {
  const int own_rows = cholesky_team_size - width;
  const Index groups = max(ceil_div(a.rows - first - width, own_rows), 1);
  const Teams teams = cholesky_teams(a.count * groups, a.type, cholesky_team_size, width);
  for_each_team(recipe, "cholesky_strip", teams, [&](const Team& team) {
    const Builder& k = team.k;
    const Index group = team.job % groups;
    const Matrix matrix = a.in(k, team.job / groups, team.exists);
    const auto row_of = [&](const Index& i) { return first + i + select(i >= width, group * own_rows, 0); };
    const auto exists = [&](const Index& i, const Index& j) { return row_of(i) < a.rows && j <= i; };
    const HeldRows held(team, a.type, team.size, width);
    const std::vector<Number> row =
        held.load([&](const Index& i, const Index& j) { return matrix.load(row_of(i), first + j, exists(i, j)); });
    held.store(team.rank, factor_rows(team, a.type, row), [&](const Index& i, const Index& j, const Number& element) {
      matrix.store(row_of(i), first + j, element, exists(i, j) && i >= width);
      lower.store(k, {team.job / groups, row_of(i), first + j}, element,
                  team.exists && exists(i, j) && (i >= width || equal(group, 0)));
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
  const int width = widest_cholesky(recipe.capabilities(), type, cholesky_team_size);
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
    .applies =
        [](const CholeskyProblem& problem, const Capabilities& capabilities) {
          return problem.a.shape()[1] <= widest_cholesky(capabilities, problem.a.type(), 32);
        },
    .build = build_small_cholesky,
};

const Variant<CholeskyProblem> blocked_cholesky{
    .name = "blocked",
    .applies = [](const CholeskyProblem&, const Capabilities&) -> Condition { return true; },
    .build = build_blocked_cholesky,
};

}  // namespace

void factor_cholesky(Recipe& recipe, const CholeskyProblem& problem) {
  build_best(recipe, "cholesky", problem, {&small_cholesky, &tiled_cholesky, &blocked_cholesky});
}

}  // namespace treadle::kernels::dense
