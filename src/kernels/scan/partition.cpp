#include "kernels/scan/partition.h"

#include "kernels/scan/scan.h"

namespace treadle::kernels {

void partition(Recipe& recipe, const PartitionProblem& problem) {
  const Index& length = problem.mask.shape[0];
  const Index& room = problem.output.shape[0];
  const DType counter = recipe.hints().decide(length <= INT32_MAX) ? DType::i32 : DType::i64;
  const Capabilities& capabilities = recipe.capabilities();
  constexpr int64_t long_vector = 16384;
  if (!problem.count && capabilities.forward_progress && capabilities.subgroup_width == 32 &&
      recipe.hints().decide(length > long_vector))
    return compact_in_one_pass(recipe, problem, counter);

  const auto load = [&](const Builder& k, const Index&, const Index& place, const Condition& guard) {
    return Tuple{cast(problem.mask.load(k, {place}, guard), counter)};
  };
  const auto store = [&](const Builder& k, const Index&, const Index& place, const Tuple& running,
                         const Condition& guard) {
    const Value is_chosen = problem.mask.load(k, {place}, guard);
    Value target = running[0] - 1;
    if (problem.count)
      target = select(is_chosen, target, cast(problem.count->load(k, {}, true), counter) - running[0] + place);
    const Condition moves = problem.count ? guard : guard && k.condition(is_chosen & (target < room));
    problem.output.store(k, {k.index(target, room)}, problem.values.load(k, {place}, guard), moves);
    if (problem.found) problem.found->store(k, {}, running[0], guard && equal(place, length - 1));
  };
  scan(recipe, {.rows = 1, .length = length, .monoid = monoid_of(Reducer::sum, counter), .load = load, .store = store});
}

}  // namespace treadle::kernels
