#include "kernels/scatter/scatter.h"

#include "kernels/family.h"
#include "kernels/pointwise/invocations.h"
#include "kernels/pointwise/pointwise.h"
#include "kernels/search/search.h"

namespace treadle::kernels {
namespace {

Value combined(Combine combine, const Value& old, const Value& update) {
  switch (combine) {
    case Combine::add: return old + update;
    case Combine::multiply: return old * update;
    case Combine::max: return max(old, update);
    case Combine::min: return min(old, update);
    default: return update;
  }
}

/// Each run of the result searches for its own updates, so nothing races and no atomics are needed.
void build_searching(Recipe& recipe, const ScatterProblem& problem, const Config&) {
  const Input targets = stored(recipe, problem.targets);
  const Index& count = targets.shape[0];
  int run = recipe.capabilities().simd_loops ? 1 : 8;
  while (!is_multiple(problem.base.shape[1], run)) run /= 2;
  const Shape runs{problem.base.shape[0], problem.base.shape[1] / run};
  for_each_invocation(recipe, "scatter", runs, [&](const Builder& k, const Coordinates& at) {
    const auto search = [&](const Index& row) {
      return partition_point(k, k.value(DType::i32, 0), count, count,
                             [&](const Index& i) { return targets.load(k, {i}, true) < row; });
    };
    // Of replacements, only the last counts.
    const Variable next =
        k.variable(problem.combine == Combine::replace ? max(search(at[0] + 1) - 1, 0) : search(at[0]));
    const auto is_own = [&] {
      return (next.get() < count) & equal(targets.load(k, {k.index(min(next.get(), count - 1), count)}, true), at[0]);
    };
    std::vector<Variable> results;
    for (int i = 0; i < run; ++i) results.push_back(k.variable(problem.base.load(k, {at[0], at[1] * run + i}, true)));
    k.when(is_own(), [&] {
      k.do_while([&] {
        const Index update = k.index(next.get(), count);
        for (int i = 0; i < run; ++i) {
          results[i].set(
              combined(problem.combine, results[i].get(), problem.updates.load(k, {update, at[1] * run + i}, true)));
        }
        next.set(next.get() + 1);
        return is_own();
      });
    });
    for (int i = 0; i < run; ++i) problem.output.store(k, {at[0], at[1] * run + i}, results[i].get(), true);
  });
}

const Variant<ScatterProblem> searching{"searching",
                                        [](const ScatterProblem&, const Capabilities&) { return Condition(true); },
                                        nullptr, nullptr, build_searching};

}  // namespace

void scatter(Recipe& recipe, const ScatterProblem& problem) { build_best(recipe, "scatter", problem, {&searching}); }

}  // namespace treadle::kernels
