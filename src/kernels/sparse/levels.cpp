// Work in which a row needs the results of others, and so goes a level of rows at a time.
#include "kernels/pointwise/invocations.h"
#include "kernels/search/search.h"
#include "kernels/sparse/sparse.h"

namespace treadle::kernels::sparse {
namespace {

struct SweepProblem {
  std::string_view name;
  const Levels& levels;
  Index columns;
  FunctionRef<void(const Builder&, const Index& row, const Index& column)> body;

  Index level_count() const { return levels.starts.shape[0] - 1; }
  const Index& rows() const { return levels.order.shape[0]; }
  Index start(const Builder& k, const Index& level) const {
    return k.index(levels.starts.load(k, {level}, true), rows() + 1);
  }
  Index jobs_in(const Builder& k, const Index& level) const {
    return max(start(k, level + 1) - start(k, level), 0) * columns;
  }
  void run(const Builder& k, const Index& level, const Index& job) const {
    k.when(job < jobs_in(k, level), [&] {
      body(k, k.index(levels.order.load(k, {start(k, level) + job / columns}, true), rows()), job % columns);
    });
  }
};

/// A barrier costs far less than a launch, so narrow levels are best left to one workgroup.
const Variant<SweepProblem> one_workgroup{
    .name = "workgroup",
    .applies = [](const SweepProblem&, const Capabilities&) { return Condition(true); },
    .preferred = [](const SweepProblem& problem,
                    const Capabilities&) { return problem.rows() * problem.columns <= problem.level_count() * 1024; },
    .build =
        [](Recipe& recipe, const SweepProblem& problem, const Config&) {
          const Capabilities& capabilities = recipe.capabilities();
          const bool is_serial = capabilities.simd_loops || capabilities.slow_compiler;
          const int size = is_serial ? 32 : std::min(capabilities.max_workgroup_size, 512);
          recipe.kernel(problem.name, {1, size}, [&](const Builder& k) {
            k.loop(problem.level_count(), [&](const Index& level) {
              k.loop(ceil_div(problem.jobs_in(k, level), size),
                     [&](const Index& step) { problem.run(k, level, step * size + k.local_index()); });
              k.barrier();
            });
          });
        },
};

const Variant<SweepProblem> launch_a_level{
    .name = "launches",
    .applies = [](const SweepProblem&, const Capabilities&) { return Condition(true); },
    .build =
        [](Recipe& recipe, const SweepProblem& problem, const Config&) {
          constexpr int size = 128;
          recipe.repeat(problem.level_count(), [&](const Index& level) {
            recipe.kernel(problem.name, {ceil_div(problem.levels.widest * problem.columns, size), size},
                          [&](const Builder& k) { problem.run(k, level, k.global_index()); });
          });
        },
};

void sweep(Recipe& recipe, const SweepProblem& problem) {
  build_best(recipe, "sparse_levels", problem, {&one_workgroup, &launch_a_level});
}

}  // namespace

void substitute(Recipe& recipe, const SubstitutionProblem& problem) {
  const Rows& a = problem.a;
  const NumberType type = problem.b.type();
  const Index& columns = problem.b.shape()[1];
  const Memory solved = recipe.scratch(type.dtype, a.count() * columns * type.parts());
  const auto solve_row = [&](const Builder& k, const Index& row, const Index& column) {
    const NumberVariable rest(k, problem.b.load(k, {row, column}));
    const NumberVariable diagonal(k, type.of(k, 0));
    for_each_between(k, a.start(k, row), a.start(k, row + 1), [&](const Index& entry) {
      const Index other = a.column(k, entry);
      const Condition is_known = problem.is_lower ? other < row : row < other;
      const Number value = a.values.load(k, {entry});
      const Number known = type.load(solved.in(k), other * columns + column, is_known);
      rest.set(choose(is_known, multiply_add(-value, known, rest.get()), rest.get()));
      diagonal.set(choose(equal(other, row), diagonal.get() + value, diagonal.get()));
    });
    const Number x = problem.has_unit_diagonal ? rest.get() : rest.get() / diagonal.get();
    type.store(solved.in(k), row * columns + column, x);
    problem.x.store(k, {row, column}, x);
  };
  sweep(recipe, {"sparse_substitute", problem.levels, columns, solve_row});
}

void factor_incompletely(Recipe& recipe, const IncompleteLuProblem& problem) {
  const Rows& a = problem.a;
  const NumberType type = a.values.type();
  const Memory factors = recipe.scratch(type.dtype, a.entries() * type.parts());
  for_each_invocation(recipe, "copy", {a.entries()}, [&](const Builder& k, const Coordinates& at) {
    type.store(factors.in(k), at[0], a.values.load(k, at));
  });

  const auto eliminate_row = [&](const Builder& k, const Index& row, const Index&) {
    const Buffer work = factors.in(k);
    const auto diagonal_of = [&](const Index& which) {
      return k.index(problem.diagonals.load(k, {which}, true), a.entries());
    };
    const Index end = a.start(k, row + 1);
    for_each_between(k, a.start(k, row), diagonal_of(row), [&](const Index& entry) {
      const Index pivot_row = a.column(k, entry);
      const Number factor = type.load(work, entry) / type.load(work, diagonal_of(pivot_row));
      type.store(work, entry, factor);
      for_each_between(k, diagonal_of(pivot_row) + 1, a.start(k, pivot_row + 1), [&](const Index& source) {
        const Index column = a.column(k, source);
        const auto is_before = [&](const Index& place) { return Value(a.column(k, place) < column); };
        const Index target =
            k.index(partition_point(k, k.value(DType::i32, entry), k.value(DType::i32, end), a.entries(), is_before),
                    a.entries() + 1);
        k.when(target < end && equal(a.column(k, target, target < end), column), [&] {
          type.store(work, target, multiply_add(-factor, type.load(work, source), type.load(work, target)));
        });
      });
    });
  };
  sweep(recipe, {"sparse_eliminate", problem.levels, 1, eliminate_row});

  for_each_invocation(recipe, "copy", {a.entries()}, [&](const Builder& k, const Coordinates& at) {
    problem.factors.store(k, at, type.load(factors.in(k), at[0]));
  });
}

}  // namespace treadle::kernels::sparse
