#include <algorithm>

#include "base/math.h"
#include "kernels/dense/dense.h"
#include "kernels/dense/householder.h"
#include "kernels/dense/mailbox.h"
#include "kernels/dense/qr_strip.h"
#include "kernels/dense/reflections.h"

namespace treadle::kernels::dense {
namespace {

void factor_by_strips(Recipe& recipe, const QrProblem& problem, int width,
                      FunctionRef<void(const QrStrip&)> factor_strip) {
  const NumberType type = problem.a.type();
  const Stack a = Stack::copy_of(recipe, problem.a, Stack::Order::by_columns);
  const Index steps = min(a.rows, a.columns);
  // The blocks on R's diagonal, side by side.
  const Stack corners = Stack::scratch(recipe, type, {a.count, min(steps, width), a.columns}, a.order);
  const Reflections reflections{a, Stack::scratch(recipe, type, {a.count, steps, min(steps, width)}, a.order), width};
  const Stack room = reflections.room_for(recipe, a);
  recipe.repeat(ceil_div(steps, width), [&](const Index& strip) {
    const Index first = strip * width;
    const Index height = min(steps - first, width);
    const Index columns = min(a.columns - first, width);
    factor_strip({a.block(first, first, a.rows - first, columns), corners.block(0, first, height, columns),
                  reflections.overlaps.block(first, 0, height, height)});
    const Index next = first + width;
    reflections.apply_strip(recipe, first, a.block(first, next, a.rows - first, max(a.columns - next, 0)), room,
                            Reflections::Direction::forwards);
  });
  fill(recipe, problem.r, [&](const Builder& k, const Coordinates& at) {
    const Condition is_in_corner = equal(at[1] / width, at[2] / width);
    return a.load(k, at, at[1] <= at[2] && !is_in_corner) +
           corners.load(k, {at[0], at[1] % width, at[2]}, at[1] <= at[2] && is_in_corner);
  });
  if (!problem.q.is_wanted()) return;

  const Stack q = Stack::filled(recipe, type, problem.q.shape(), a.order,
                                [&](const Builder& k, const Coordinates& at, const Condition&) {
                                  return type.of(k, equal(at[1], at[2]).indicator());
                                });
  reflections.multiply_into(recipe, q, true);
  copy(recipe, q, problem.q);
}

Teams small_qr_teams(const QrProblem& problem, int capacity) {
  const NumberType type = problem.a.type();
  return {problem.a.shape()[0], capacity, 2 * Team::shared_bytes(type, capacity, capacity) + type.bytes(capacity)};
}

void build_small_qr(Recipe& recipe, const QrProblem& problem, const Config&) {
  const NumberType type = problem.a.type();
  const Shape& shape = problem.a.shape();
  const int capacity = capacity_for(recipe.hints(), max(shape[1], shape[2]));
  for_each_team(recipe, "qr", small_qr_teams(problem, capacity), [&](const Team& team) {
    const Builder& k = team.k;
    const Index inner = problem.r.shape()[1];
    const Matrix a = team.shared(type, capacity, capacity).block(0, 0, shape[1], shape[2]);
    std::optional<Matrix> q;
    if (problem.q.is_wanted()) q = team.shared(type, capacity, capacity).block(0, 0, shape[1], inner);
    team.for_each(
        a, [&](const Index& i, const Index& j) { a.store(i, j, problem.a.load(k, {team.job, i, j}, team.exists)); });
    team.sync();
    factor_small_qr(team, capacity, a, q);
    team.for_each(a.block(0, 0, inner, a.columns), [&](const Index& i, const Index& j) {
      problem.r.store(k, {team.job, i, j}, a.load(i, j, i <= j), team.exists);
    });
    if (!q) return;
    team.for_each(
        *q, [&](const Index& i, const Index& j) { problem.q.store(k, {team.job, i, j}, q->load(i, j), team.exists); });
  });
}

const Variant<QrProblem> small_qr{
    .name = "small",
    .applies =
        [](const QrProblem& problem, const Capabilities& capabilities) {
          const int longest = small_qr_teams(problem, 32).fit(capabilities) ? 32 : 16;
          return max(problem.a.shape()[1], problem.a.shape()[2]) <= longest;
        },
    .build = build_small_qr,
};

/// The rows that one member of a cluster can hold: 512 bytes of registers in each invocation.
int most_held_rows(const QrProblem& problem) {
  return static_cast<int>(resident_qr_subgroups * 512 / problem.a.type().bytes(1));
}

const Variant<QrProblem> resident_qr{
    .name = "resident",
    .applies = [](const QrProblem& problem, const Capabilities& capabilities) -> Condition {
      return holds_strips(capabilities) &&
             problem.a.shape()[1] <= capabilities.max_cluster_size * most_held_rows(problem);
    },
    .configurations =
        [](const QrProblem& problem, const Capabilities& capabilities, sym::Hints& hints) {
          const int rows = capacity_for(hints, problem.a.shape()[1]);
          std::vector<Config> space;
          for (const int wanted : {256, most_held_rows(problem), 128, 32}) {
            const Config config{{"members", std::clamp(rows / wanted, 1, capabilities.max_cluster_size)}};
            if (std::ranges::count(space, config) == 0) space.push_back(config);
          }
          return space;
        },
    .build =
        [](Recipe& recipe, const QrProblem& problem, const Config& config) {
          const int members = config.at("members");
          const Index rows_below = problem.a.shape()[1] - resident_qr_width;
          int depth = 4;
          while (recipe.hints().decide(rows_below > members * resident_qr_subgroups * depth))
            depth += std::min(depth, 8);
          factor_by_strips(recipe, problem, resident_qr_width,
                           [&](const QrStrip& strip) { reflect_in_cluster(recipe, strip, members, depth); });
        },
};

const Variant<QrProblem> blocked_qr{
    .name = "blocked",
    .applies = [](const QrProblem&, const Capabilities&) -> Condition { return true; },
    .build =
        [](Recipe& recipe, const QrProblem& problem, const Config&) {
          constexpr int width = 16;
          const int team_size = strip_team_size(recipe, problem.a.shape()[1]);
          factor_by_strips(recipe, problem, width,
                           [&](const QrStrip& strip) { reflect_in_memory(recipe, strip, width, team_size); });
        },
};

}  // namespace

void factor_qr(Recipe& recipe, const QrProblem& problem) {
  build_best(recipe, "qr", problem, {&small_qr, &resident_qr, &blocked_qr});
}

}  // namespace treadle::kernels::dense
