// Gaussian elimination with partial pivoting. Of equally large pivots the first is taken, as in LAPACK.
#include <cmath>

#include "ir/assembler.h"
#include "kernels/dense/dense.h"
#include "kernels/dense/product.h"
#include "kernels/dense/substitution.h"
#include "kernels/pointwise/invocations.h"

namespace treadle::kernels::dense {
namespace {

constexpr int lu_strip = 16;
/// The columns beyond a panel are updated once for all its strips, which makes that product deep.
constexpr int strips_in_a_panel = 8;

Value pivot_size(const Number& element) {
  const Value size = taxicab_size(element);
  return select(is_nan(size), HUGE_VAL, size);
}

/// A zero pivot has only zeros under it.
Number multiplier(const Number& element, const Number& pivot) {
  return choose(equal(taxicab_size(pivot), 0), element, element / pivot);
}

/// Where a row was before rows `first` to `first + count - 1` were swapped with their pivots.
Value row_before_swaps(const Builder& k, const Value& row, const Index& first, const Index& count,
                       FunctionRef<Value(const Index&)> pivot_of) {
  const Variable place = k.variable(k.value(DType::i32, row));
  k.loop(count, [&](const Index& undone) {
    const Index step = first + count - 1 - undone;
    const Value pivot = pivot_of(step);
    place.set(select(equal(place.get(), step), pivot, select(equal(place.get(), pivot), step, place.get())));
  });
  return place.get();
}

/// Each member keeps a row in registers. Rows trade places by name, and move only when they are stored.
void eliminate_in_registers(const Team& team, const LuProblem& problem) {
  const Builder& k = team.k;
  const NumberType type = problem.a.type();
  const Index& rows = problem.a.shape()[1];
  const Index& columns = problem.a.shape()[2];
  const Condition has_row = team.exists && team.rank < rows;
  std::vector<NumberVariable> row;
  for (int j = 0; j < team.size; ++j)
    row.emplace_back(k, problem.a.load(k, {team.job, team.rank, j}, has_row && j < columns));

  const Matrix sizes = team.shared({type.dtype}, team.size, 1);
  const Matrix pivot_row = team.shared(type, team.size, 1);
  Value place = k.value(DType::i32, team.rank);
  Value own_pivot = place;
  for (int step = 0; step < team.size; ++step) {
    sizes.store(k.index(place, team.size), 0, {select(has_row, pivot_size(row[step].get()), -1)});
    team.sync();
    Value pivot = k.value(DType::i32, step);
    Value largest = sizes.load(step, 0).real;
    for (int i = step + 1; i < team.size; ++i) {
      const Value size = sizes.load(i, 0).real;
      pivot = select(size > largest, i, pivot);
      largest = select(size > largest, size, largest);
    }
    k.when(equal(place, pivot), [&] {
      for (int j = step; j < team.size; ++j) pivot_row.store(j, 0, row[j].get());
    });
    place = select(equal(place, pivot), step, select(equal(place, step), pivot, place));
    own_pivot = select(equal(team.rank, step), pivot, own_pivot);
    team.sync();
    k.when(place > step, [&] {
      const Number factor = multiplier(row[step].get(), pivot_row.load(step, 0));
      row[step].set(factor);
      for (int j = step + 1; j < team.size; ++j) row[j].set(multiply_add(-factor, pivot_row.load(j, 0), row[j].get()));
    });
  }

  const Index final_row = k.index(place, team.size);
  for (int j = 0; j < team.size; ++j)
    problem.factors.store(k, {team.job, final_row, j}, row[j].get(), has_row && j < columns);
  problem.pivots.store(k, {team.job, team.rank}, own_pivot, has_row && team.rank < columns);
}

Index find_pivot(const Team& team, const Matrix& column) {
  const Builder& k = team.k;
  const Variable largest = k.variable(k.value(column.type.dtype, -1));
  const Variable place = k.variable(k.value(DType::i32, 0));
  team.for_each(column.rows, [&](const Index& i) {
    const Value size = pivot_size(column.load(i, 0));
    place.set(select(size > largest.get(), i, place.get()));
    largest.set(select(size > largest.get(), size, largest.get()));
  });
  const Value has_largest = equal(largest.get(), team.reduce(Reducer::max, largest.get()));
  return k.index(team.reduce(Reducer::min, select(has_largest, place.get(), column.rows - 1)), column.rows);
}

/// Takes multiples of the first row from the others, so that their first elements vanish, and keeps the multipliers.
void eliminate_first_column(const Team& team, const Matrix& a) {
  // Loads cannot pass stores to the same matrix, so a few are made together.
  const int together = team.k.assembler().capabilities().slow_compiler ? 1 : 8;
  const Number pivot = a.load(0, 0);
  team.for_each(a.rows - 1, [&](const Index& i) {
    const Number factor = multiplier(a.load(i + 1, 0), pivot);
    team.k.loop(ceil_div(a.columns - 1, together), [&](const Index& turn) {
      const Index first = 1 + turn * together;
      std::vector<Number> updated(together);
      for (int j = 0; j < together; ++j) {
        const Condition exists = first + j < a.columns;
        updated[j] = multiply_add(-factor, a.load(0, first + j, exists), a.load(i + 1, first + j, exists));
      }
      for (int j = 0; j < together; ++j) a.store(i + 1, first + j, updated[j], first + j < a.columns);
    });
    a.store(i + 1, 0, factor);
  });
}

class BlockedLu {
 public:
  BlockedLu(Recipe& recipe, const LuProblem& problem)
      : recipe_(recipe),
        problem_(problem),
        a_(Stack::copy_of(recipe, problem.a, Stack::Order::by_columns)),
        steps_(problem.pivots.shape[1]),
        pivots_(recipe.scratch(DType::i32, problem.pivots.shape, {0, 1})) {}

  void run() const {
    recipe_.repeat(ceil_div(steps_, lu_strip), [&](const Index& strip) {
      const Index first = strip * lu_strip;
      const Index height = min(steps_ - first, lu_strip);
      factor_strip(first, height);
      swap_rows(first, height);
      update(strip, height);
    });
    copy(recipe_, a_, problem_.factors);
  }

 private:
  void factor_strip(const Index& first, const Index& steps) const {
    const Stack strip = a_.block(first, first, a_.rows - first, min(a_.columns - first, lu_strip));
    for_each_team(recipe_, "lu_strip", {a_.count, strip_team_size(recipe_, a_.rows)}, [&](const Team& team) {
      const Builder& k = team.k;
      const Matrix a = strip.in(k, team.job);
      k.loop(steps, [&](const Index& step) {
        const Index pivot = step + find_pivot(team, a.block(step, step, a.rows - step, 1));
        const Value whole_row = k.value(DType::i32, first + pivot);
        pivots_.memory.in(k).store(pivots_.index({team.job, first + step}), whole_row, equal(team.rank, 0));
        problem_.pivots.store(k, {team.job, first + step}, whole_row, equal(team.rank, 0));
        team.for_each(a.columns, [&](const Index& j) {
          const Number displaced = a.load(step, j);
          a.store(step, j, a.load(pivot, j));
          a.store(pivot, j, displaced);
        });
        team.sync();
        eliminate_first_column(team, a.block(step, step, a.rows - step, a.columns - step));
        team.sync();
      });
    });
  }

  /// In the columns outside the strip. A member moves one of the rows that the swaps touch, so all move at once.
  void swap_rows(const Index& first, const Index& steps) const {
    for_each_team(recipe_, "swap_rows", {a_.count * a_.columns, 2 * lu_strip}, [&](const Team& team) {
      const Builder& k = team.k;
      const Index matrix = team.job / a_.columns;
      const Index column = team.job % a_.columns;
      const Index step = team.rank % lu_strip;
      const Condition moves = team.exists && step < steps && !within(column - first, lu_strip);
      const auto pivot_of = [&](const Index& row) {
        return pivots_.memory.in(k).load(pivots_.index({matrix, row}), moves);
      };
      const Value to = select(team.rank < lu_strip, first + step, pivot_of(first + step));
      const Matrix a = a_.in(k, matrix, moves);
      const Number moved = a.load(k.index(row_before_swaps(k, to, first, steps, pivot_of), a.rows), column);
      k.barrier();
      a.store(k.index(to, a.rows), column, moved);
    });
  }

  void update(const Index& strip, const Index& height) const {
    constexpr int panel_width = lu_strip * strips_in_a_panel;
    const Index first = strip * lu_strip;
    const Index next = first + lu_strip;
    const Index earlier = strip % strips_in_a_panel * lu_strip;
    const Index panel_end = first - earlier + panel_width;
    const auto columns_from = [&](const Index& column) { return max(a_.columns - column, 0); };
    const auto subtract = [&](const Index& row, const Index& rows, const Index& column, const Index& columns,
                              const Index& depth, const Shape& typical) {
      multiply(recipe_, {.a = a_.block(row, row - depth, rows, depth),
                         .b = a_.block(row - depth, column, depth, columns),
                         .c = a_.block(row, column, rows, columns),
                         .typical = typical,
                         .tf32 = problem_.tf32});
    };

    // The strip's rows of U: beyond the panel, they still lack what its earlier strips take away.
    subtract(first, height, panel_end, select(earlier > 0, columns_from(panel_end), 0), earlier,
             {lu_strip, a_.columns, panel_width});
    substitute_in_place(recipe_, a_.block(first, first, height, height),
                        a_.block(first, next, height, columns_from(next)), lu_strip, true);

    const Condition ends_panel = equal(earlier, panel_width - lu_strip);
    subtract(next, max(a_.rows - next, 0), next,
             min(columns_from(next), select(ends_panel, a_.columns, panel_end - next)),
             select(ends_panel, panel_width, lu_strip), {ceil_div(a_.rows, 2), ceil_div(a_.columns, 8), panel_width});
  }

  Recipe& recipe_;
  const LuProblem& problem_;
  Stack a_;
  Index steps_;
  Strided pivots_;
};

Index longer_side(const LuProblem& problem) { return max(problem.a.shape()[1], problem.a.shape()[2]); }

const Variant<LuProblem> small_lu{
    .name = "small",
    .applies = [](const LuProblem& problem,
                  const Capabilities& capabilities) { return longer_side(problem) <= longest_unrolled(capabilities); },
    .build =
        [](Recipe& recipe, const LuProblem& problem, const Config&) {
          const int capacity = capacity_for(recipe, longer_side(problem));
          for_each_team(recipe, "lu", {problem.a.shape()[0], capacity, problem.a.type().bytes(2 * capacity)},
                        [&](const Team& team) { eliminate_in_registers(team, problem); });
        },
};

const Variant<LuProblem> blocked_lu{
    .name = "blocked",
    .applies = [](const LuProblem&, const Capabilities&) -> Condition { return true; },
    .build = [](Recipe& recipe, const LuProblem& problem, const Config&) { BlockedLu(recipe, problem).run(); },
};

}  // namespace

void factor_lu(Recipe& recipe, const LuProblem& problem) {
  build_best(recipe, "lu", problem, {&small_lu, &blocked_lu});
}

void find_row_order(Recipe& recipe, const Input& pivots, const Output& order) {
  for_each_invocation(recipe, "row_order", order.shape, [&](const Builder& k, const Coordinates& at) {
    const auto pivot_of = [&](const Index& row) { return pivots.load(k, {at[0], row}, true); };
    order.store(k, at, row_before_swaps(k, at[1], 0, pivots.shape[1], pivot_of), true);
  });
}

}  // namespace treadle::kernels::dense
