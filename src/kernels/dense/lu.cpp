#include <algorithm>

#include "base/math.h"
#include "kernels/dense/elimination.h"
#include "kernels/dense/mailbox.h"
#include "kernels/dense/product.h"
#include "kernels/dense/substitution.h"
#include "kernels/pointwise/invocations.h"
#include "kernels/pointwise/pointwise.h"

namespace treadle::kernels::dense {
namespace {

/// The columns beyond a panel are updated once for all its strips, which makes that product deep.
constexpr int panel_width = 128;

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

class BlockedLu {
 public:
  BlockedLu(Recipe& recipe, const LuProblem& problem, int width, Stack::Order order)
      : recipe_(recipe),
        problem_(problem),
        width_(width),
        piece_(recipe, problem.a, problem.factors, order),
        a_(piece_.stack),
        steps_(problem.pivots.shape[1]),
        pivots_(recipe.scratch(DType::i32, problem.pivots.shape, {0, 1})) {}

  void run(FunctionRef<void(const LuStrip&)> factor_strip) const {
    recipe_.repeat(ceil_div(steps_, width_), [&](const Index& strip) {
      const Index first = strip * width_;
      const Index height = min(steps_ - first, width_);
      const auto record = [&](const Builder& k, const Index& matrix, const Index& step, const Value& pivot,
                              const Condition& guard) {
        pivots_.memory.in(k).store(pivots_.index({matrix, first + step}), pivot + first, guard);
        problem_.pivots.store(k, {matrix, first + step}, pivot + first, guard);
      };
      factor_strip({a_.block(first, first, a_.rows - first, min(a_.columns - first, width_)), height, record});
      swap_rows(first, height);
      update(strip, height);
    });
    piece_.deliver(recipe_);
  }

 private:
  /// In the columns outside the strip. A workgroup moves all the rows that the swaps touch at once, in a few columns.
  void swap_rows(const Index& first, const Index& steps) const {
    constexpr int team_size = 256;
    const int moves = 2 * width_;
    const int columns = recipe_.capabilities().slow_compiler ? team_size / moves : 16;
    const Index groups = ceil_div(a_.columns, columns);
    for_each_team(recipe_, "swap_rows", {a_.count * groups, team_size}, [&](const Team& team) {
      const Builder& k = team.k;
      const Index matrix = team.job / groups;
      const Buffer pivots = k.shared(DType::i32, width_);
      const Buffer ends = k.shared(DType::i32, 2 * moves);
      k.when(team.rank < steps,
             [&] { pivots.store(team.rank, pivots_.memory.in(k).load(pivots_.index({matrix, first + team.rank}))); });
      team.sync();
      const auto is_made = [&](const Index& move) { return move % width_ < steps; };
      k.when(team.rank < moves && is_made(team.rank), [&] {
        const auto pivot_of = [&](const Index& row) { return pivots.load(row - first); };
        const Index step = first + team.rank % width_;
        const Value to = select(team.rank < width_, step, pivot_of(step));
        ends.store(2 * team.rank, row_before_swaps(k, to, first, steps, pivot_of));
        ends.store(2 * team.rank + 1, to);
      });
      team.sync();

      const Index column = team.job % groups * columns + team.rank % columns;
      const Matrix a = a_.in(k, matrix, column < a_.columns && !within(column - first, width_));
      const auto row_of = [&](const Index& move, int end) {
        return k.index(ends.load(2 * move + end, is_made(move)), a.rows);
      };
      std::vector<std::pair<Index, Number>> moved;
      for (int done = 0; done < moves; done += team_size / columns) {
        const Index move = done + team.rank / columns;
        moved.emplace_back(move, a.load(row_of(move, 0), column, is_made(move)));
      }
      team.sync();
      for (const auto& [move, element] : moved) a.store(row_of(move, 1), column, element, is_made(move));
    });
  }

  void update(const Index& strip, const Index& height) const {
    const Index first = strip * width_;
    const Index next = first + width_;
    const Index earlier = strip % (panel_width / width_) * width_;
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
             {width_, a_.columns, panel_width});
    substitute_in_place(recipe_, a_.block(first, first, height, height),
                        a_.block(first, next, height, columns_from(next)), width_, true);

    const Condition ends_panel = equal(earlier, panel_width - width_);
    subtract(next, max(a_.rows - next, 0), next,
             min(columns_from(next), select(ends_panel, a_.columns, panel_end - next)),
             select(ends_panel, panel_width, width_), {ceil_div(a_.rows, 2), ceil_div(a_.columns, 8), panel_width});
  }

  Recipe& recipe_;
  const LuProblem& problem_;
  int width_;
  Workpiece piece_;
  const Stack& a_;
  Index steps_;
  Strided pivots_;
};

Index longer_side(const LuProblem& problem) { return max(problem.a.shape()[1], problem.a.shape()[2]); }

const Variant<LuProblem> small_lu{
    .name = "small",
    .applies =
        [](const LuProblem& problem, const Capabilities& capabilities) {
          // A row takes up to 512 bytes of registers.
          int width = capabilities.slow_compiler ? 8 : problem.a.type().bytes(64) <= 512 ? 64 : 32;
          while (!small_lu_teams(problem, width).fit(capabilities)) width -= 8;
          return longer_side(problem) <= width;
        },
    .build =
        [](Recipe& recipe, const LuProblem& problem, const Config&) {
          int width = 4;
          while (recipe.hints().decide(longer_side(problem) > width)) width += std::min(width, 8);
          eliminate_small(recipe, problem, width);
        },
};

const Variant<LuProblem> resident_lu{
    .name = "resident",
    .applies = [](const LuProblem& problem, const Capabilities& capabilities) -> Condition {
      // In workgroups of 1,024, doubles would spill.
      const int largest = std::min(capabilities.max_workgroup_size, problem.a.type().dtype == DType::f64 ? 512 : 1024);
      return holds_strips(capabilities) && problem.a.shape()[1] <= capabilities.max_cluster_size * largest;
    },
    .configurations =
        [](const LuProblem& problem, const Capabilities& capabilities, sym::Hints& hints) {
          const int rows = std::max(capacity_for(hints, problem.a.shape()[1]), 32);
          std::vector<Config> space;
          for (const int wanted : {256, 512, 32}) {
            const Config config{{"members", std::clamp(rows / wanted, 1, capabilities.max_cluster_size)}};
            if (std::ranges::count(space, config) == 0) space.push_back(config);
          }
          return space;
        },
    .build =
        [](Recipe& recipe, const LuProblem& problem, const Config& config) {
          const int members = config.at("members");
          const int workgroup_size = std::max(capacity_for(recipe.hints(), problem.a.shape()[1]) / members, 32);
          // A row takes half of an invocation's registers at most.
          const int width = std::min<int>(32, (workgroup_size > 512 ? 128 : 256) / problem.a.type().bytes(1));
          BlockedLu(recipe, problem, width, Stack::Order::by_rows).run([&](const LuStrip& strip) {
            eliminate_in_cluster(recipe, strip, width, members, workgroup_size);
          });
        },
};

const Variant<LuProblem> blocked_lu{
    .name = "blocked",
    .applies = [](const LuProblem&, const Capabilities&) -> Condition { return true; },
    .build =
        [](Recipe& recipe, const LuProblem& problem, const Config&) {
          const int team_size = strip_team_size(recipe, problem.a.shape()[1]);
          BlockedLu(recipe, problem, 16, Stack::Order::by_columns).run([&](const LuStrip& strip) {
            eliminate_in_memory(recipe, strip, team_size);
          });
        },
};

}  // namespace

void factor_lu(Recipe& recipe, const LuProblem& problem) {
  build_best(recipe, "lu", problem, {&small_lu, &resident_lu, &blocked_lu});
}

void find_row_order(Recipe& recipe, const Input& given, const Output& order) {
  const Input pivots = stored(recipe, given);
  for_each_invocation(recipe, "row_order", order.shape, [&](const Builder& k, const Coordinates& at) {
    const auto pivot_of = [&](const Index& row) { return pivots.load(k, {at[0], row}, true); };
    order.store(k, at, row_before_swaps(k, at[1], 0, pivots.shape[1], pivot_of), true);
  });
}

}  // namespace treadle::kernels::dense
