#include "kernels/dense/dense.h"
#include "kernels/dense/householder.h"
#include "kernels/dense/product.h"
#include "kernels/dense/substitution.h"

namespace treadle::kernels::dense {
namespace {

constexpr int qr_strip = 16;

class BlockedQr {
 public:
  BlockedQr(Recipe& recipe, const QrProblem& problem)
      : recipe_(recipe),
        problem_(problem),
        type_(problem.a.type()),
        a_(Stack::copy_of(recipe, problem.a, Stack::Order::by_columns)),
        steps_(min(a_.rows, a_.columns)),
        corners_(Stack::scratch(recipe, type_, {a_.count, min(steps_, qr_strip), a_.columns}, a_.order)),
        overlaps_(Stack::scratch(recipe, type_, {a_.count, steps_, min(steps_, qr_strip)}, a_.order)) {}

  void run() const {
    const Index strips = ceil_div(steps_, qr_strip);
    const Stack weights = weights_for(a_);
    recipe_.repeat(strips, [&](const Index& strip) {
      const Index first = strip * qr_strip;
      factor_strip(first);
      const Index next = first + qr_strip;
      reflect(first, a_.block(first, next, a_.rows - first, max(a_.columns - next, 0)), weights, Direction::forwards);
    });
    fill(recipe_, problem_.r, [&](const Builder& k, const Coordinates& at) {
      const Condition is_in_corner = equal(at[1] / qr_strip, at[2] / qr_strip);
      return a_.load(k, at, at[1] <= at[2] && !is_in_corner) +
             corners_.load(k, {at[0], at[1] % qr_strip, at[2]}, at[1] <= at[2] && is_in_corner);
    });
    if (!problem_.q.is_wanted()) return;

    const Stack q = Stack::filled(recipe_, type_, problem_.q.shape(), a_.order,
                                  [&](const Builder& k, const Coordinates& at, const Condition&) {
                                    return type_.of(k, equal(at[1], at[2]).indicator());
                                  });
    const Stack q_weights = weights_for(q);
    recipe_.repeat(strips, [&](const Index& undone) {
      const Index first = (strips - 1 - undone) * qr_strip;
      reflect(first, q.block(first, first, q.rows - first, q.columns - first), q_weights, Direction::backwards);
    });
    copy(recipe_, q, problem_.q);
  }

 private:
  enum class Direction : uint8_t { forwards, backwards };

  Index steps_from(const Index& first) const { return min(steps_ - first, qr_strip); }

  /// Products read past the rows that a narrow last strip sets, so those must be finite.
  Stack weights_for(const Stack& target) const {
    Stack weights = Stack::scratch(recipe_, type_, {a_.count, min(steps_, qr_strip), target.columns}, a_.order);
    recipe_.zero(weights.memory);
    return weights;
  }

  /// Its part of R moves to `corners_`, which leaves each whole v in its column, for products to read.
  void factor_strip(const Index& first) const {
    const Stack strip = a_.block(first, first, a_.rows - first, min(a_.columns - first, qr_strip));
    for_each_team(recipe_, "qr_strip", {a_.count, strip_team_size(recipe_, a_.rows)}, [&](const Team& team) {
      const Matrix a = strip.in(team.k, team.job);
      reflect_columns(team, qr_strip, a, steps_from(first),
                      [&](const Index& step, const Index& earlier, const Number& value) {
                        overlaps_.in(team.k, team.job).store(first + step, earlier, value);
                      });
      team.for_each(a.block(0, 0, steps_from(first), a.columns), [&](const Index& i, const Index& j) {
        corners_.in(team.k, team.job).store(i, first + j, a.load(i, j));
        a.store(i, j, type_.of(team.k, equal(i, j).indicator()), i <= j);
      });
    });
  }

  /// Applies a strip's reflections: their adjoints in order, or themselves in reverse. What each takes from a column
  /// depends on what the earlier ones took, through the overlaps of their vectors, which is a triangular system.
  void reflect(const Index& first, const Stack& target, const Stack& room, Direction direction) const {
    const Index steps = steps_from(first);
    const Stack vectors = a_.block(first, first, target.rows, steps);
    const Stack weights = room.block(0, 0, steps, target.columns);
    multiply(recipe_, {.a = vectors.adjoint(),
                       .b = target,
                       .c = weights,
                       .typical = {qr_strip, ceil_div(room.columns, 4), a_.rows},
                       .effect = Product::Effect::replace,
                       .may_split = true});

    const bool is_forwards = direction == Direction::forwards;
    const auto step_of = [&](const Index& turn) { return is_forwards ? turn : steps - 1 - turn; };
    for_each_team(
        recipe_, "weigh", {a_.count * target.columns, qr_strip, type_.bytes(qr_strip)}, [&](const Team& team) {
          const Condition has_step = team.exists && team.rank < steps;
          const Matrix overlaps =
              overlaps_.block(first, 0, steps, steps).in(team.k, team.job / target.columns, has_step);
          const Matrix column = weights.in(team.k, team.job / target.columns, has_step);
          const Index own = step_of(team.rank);
          const Number tau = is_forwards ? conjugate(overlaps.load(own, own)) : overlaps.load(own, own);
          const auto overlap = [&](const Index&, const Index& turn, const Condition& guard) {
            return is_forwards ? overlaps.load(own, turn, guard) : conjugate(overlaps.load(step_of(turn), own, guard));
          };
          const auto finish = [&](const Number& rest) { return tau * rest; };
          const Index j = team.job % target.columns;
          column.store(own, j, substitute(team, type_, {steps, overlap, finish}, column.load(own, j)));
        });
    multiply(recipe_, {vectors, weights, target, {ceil_div(a_.rows, 2), ceil_div(room.columns, 8), qr_strip}});
  }

  Recipe& recipe_;
  const QrProblem& problem_;
  NumberType type_;
  Stack a_;
  Index steps_;
  Stack corners_;   ///< The blocks on R's diagonal, side by side.
  Stack overlaps_;  ///< A row for each reflection, as `RecordReflection` gives it.
};

Teams small_qr_teams(const QrProblem& problem, int capacity) {
  const NumberType type = problem.a.type();
  return {problem.a.shape()[0], capacity, 2 * Team::shared_bytes(type, capacity, capacity) + type.bytes(capacity)};
}

void build_small_qr(Recipe& recipe, const QrProblem& problem, const Config&) {
  const NumberType type = problem.a.type();
  const Shape& shape = problem.a.shape();
  const int capacity = capacity_for(recipe, max(shape[1], shape[2]));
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

const Variant<QrProblem> blocked_qr{
    .name = "blocked",
    .applies = [](const QrProblem&, const Capabilities&) -> Condition { return true; },
    .build = [](Recipe& recipe, const QrProblem& problem, const Config&) { BlockedQr(recipe, problem).run(); },
};

}  // namespace

void factor_qr(Recipe& recipe, const QrProblem& problem) {
  build_best(recipe, "qr", problem, {&small_qr, &blocked_qr});
}

}  // namespace treadle::kernels::dense
