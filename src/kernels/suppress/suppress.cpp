#include "kernels/suppress/suppress.h"

#include "kernels/family.h"
#include "kernels/pointwise/invocations.h"

namespace treadle::kernels {
namespace {

/// An invocation takes a group, and lists what it has kept.
void build_serial(Recipe& recipe, const SuppressProblem& problem, const Config&) {
  const Index& candidates = problem.eligible.shape[1];
  const Strided lists = recipe.scratch(DType::i32, problem.eligible.shape, {0, 1});
  for_each_invocation(recipe, "suppress", {problem.eligible.shape[0]}, [&](const Builder& k, const Coordinates& at) {
    const Buffer list = lists.memory.in(k);
    const Value limit = problem.limit.load(k, {}, true);
    const Variable count = k.variable(k.value(DType::i32, 0));
    k.loop(candidates, [&](const Index& candidate) {
      const Variable keeps = k.variable(problem.eligible.load(k, {at[0], candidate}, true) & (count.get() < limit));
      const Variable next = k.variable(k.value(DType::i32, 0));
      k.when(keeps.get() & (count.get() > 0), [&] {
        k.do_while([&] {
          const Index earlier = k.index(list.load(lists.index({at[0], k.index(next.get(), candidates)})), candidates);
          keeps.set(~problem.conflicts.load(k, {at[0], candidate, earlier}, true));
          next.set(next.get() + 1);
          return keeps.get() & (next.get() < count.get());
        });
      });
      k.when(keeps.get(), [&] {
        list.store(lists.index({at[0], k.index(count.get(), candidates)}), k.value(DType::i32, candidate));
        count.set(count.get() + 1);
      });
      problem.kept.store(k, {at[0], candidate}, cast(keeps.get(), DType::i32), true);
    });
  });
}

const Variant<SuppressProblem> serial{"serial",
                                      [](const SuppressProblem&, const Capabilities&) { return Condition(true); },
                                      nullptr, nullptr, build_serial};

}  // namespace

void suppress(Recipe& recipe, const SuppressProblem& problem) { build_best(recipe, "suppress", problem, {&serial}); }

}  // namespace treadle::kernels
