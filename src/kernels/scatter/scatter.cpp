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

/// Each element of the result searches for its own updates, so nothing races and no atomics are needed.
void build_searching(Recipe& recipe, const ScatterProblem& problem, const Config&) {
  const Input targets = stored(recipe, problem.targets);
  const Index& count = targets.shape[0];
  for_each_invocation(recipe, "scatter", problem.base.shape, [&](const Builder& k, const Coordinates& at) {
    const Value first = partition_point(k, k.value(DType::i32, 0), count, count,
                                        [&](const Index& i) { return targets.load(k, {i}, true) < at[0]; });
    const Value end =
        partition_point(k, first, count, count, [&](const Index& i) { return targets.load(k, {i}, true) <= at[0]; });
    const Variable result = k.variable(problem.base.load(k, at, true));
    const Variable next = k.variable(problem.combine == Combine::replace ? end - 1 : first);
    k.when(first < end, [&] {
      k.do_while([&] {
        result.set(combined(problem.combine, result.get(),
                            problem.updates.load(k, {k.index(next.get(), count), at[1]}, true)));
        next.set(next.get() + 1);
        return next.get() < end;
      });
    });
    problem.output.store(k, at, result.get(), true);
  });
}

const Variant<ScatterProblem> searching{"searching",
                                        [](const ScatterProblem&, const Capabilities&) { return Condition(true); },
                                        nullptr, nullptr, build_searching};

}  // namespace

void scatter(Recipe& recipe, const ScatterProblem& problem) { build_best(recipe, "scatter", problem, {&searching}); }

}  // namespace treadle::kernels
