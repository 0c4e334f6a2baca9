#include "kernels/suppress/suppress.h"

#include <algorithm>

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

/// A workgroup takes a group. Each candidate that it keeps strikes out, all at once, the later ones that conflict.
void build_striking(Recipe& recipe, const SuppressProblem& problem, const Config&) {
  const Index& candidates = problem.eligible.shape[1];
  const int width = std::min(recipe.capabilities().max_workgroup_size, 256);
  const Index steps = ceil_div(candidates, width);
  const Strided standing = recipe.scratch(DType::i32, problem.eligible.shape, {0, 1});
  recipe.kernel("suppress", {problem.eligible.shape[0], width}, [&](const Builder& k) {
    const Index group = k.workgroup_index();
    const Buffer stands = standing.memory.in(k);
    k.loop(steps, [&](const Index& step) {
      const Coordinates at{group, step * width + k.local_index()};
      const Condition exists = at[1] < candidates;
      stands.store(standing.index(at), cast(problem.eligible.load(k, at, exists), DType::i32), exists);
    });
    const Value limit = problem.limit.load(k, {}, true);
    const Variable count = k.variable(k.value(DType::i32, 0));
    k.loop(candidates, [&](const Index& candidate) {
      k.barrier();
      const Value keeps = (stands.load(standing.index({group, candidate})) > 0) & (count.get() < limit);
      problem.kept.store(k, {group, candidate}, cast(keeps, DType::i32), equal(k.local_index(), 0));
      count.set(count.get() + cast(keeps, DType::i32));
      k.when(keeps, [&] {
        k.loop(steps - candidate / width, [&](const Index& step) {
          const Index later = (candidate / width + step) * width + k.local_index();
          const Condition exists = later > candidate && later < candidates;
          const Value conflicts = problem.conflicts.load(k, {group, later, candidate}, exists);
          stands.store(standing.index({group, later}), k.value(DType::i32, 0), exists && k.condition(conflicts));
        });
      });
    });
  });
}

const Variant<SuppressProblem> striking{
    .name = "striking",
    .applies = [](const SuppressProblem&, const Capabilities&) { return Condition(true); },
    // With SIMD loops, many groups fill the lanes of the serial variant.
    .preferred =
        [](const SuppressProblem& problem, const Capabilities& capabilities) {
          return !capabilities.simd_loops || problem.eligible.shape[0] <= 16;
        },
    .build = build_striking,
};

const Variant<SuppressProblem> serial{"serial",
                                      [](const SuppressProblem&, const Capabilities&) { return Condition(true); },
                                      nullptr, nullptr, build_serial};

}  // namespace

void suppress(Recipe& recipe, const SuppressProblem& problem) {
  build_best(recipe, "suppress", problem, {&striking, &serial});
}

}  // namespace treadle::kernels
