#include "kernels/segments/segments.h"

#include <algorithm>

#include "base/math.h"

namespace treadle::kernels {
namespace {

/// A team strides through each segment, so the longest segment sets the time.
void build_teams(Recipe& recipe, const SegmentsProblem& problem, const Config& config) {
  const Index& length = problem.input.shape[0];
  const Index& segments = problem.output.shape[0];
  const int team = config.at("team");
  const int size = std::max(team, 256);
  const int batch = team == 1 || recipe.capabilities().slow_compiler ? 1 : 4;
  const DType dtype = compute_type(problem.input.dtype);
  recipe.cover(length);
  recipe.kernel("reduce_segments", {ceil_div(segments, size / team), size}, [&](const Builder& k) {
    const Index segment = k.global_index() / team;
    const Index member = k.local_index() % team;
    const Index begin = k.index(problem.offsets.load(k, {segment}, segment < segments), length + 1);
    const Index end = k.index(problem.offsets.load(k, {segment + 1}, segment < segments), length + 1);
    const Value neutral = identity(k, problem.reducer, dtype);
    const Variable partial = k.variable(neutral);
    k.loop(ceil_div(max(end - begin, 0), team * batch), [&](const Index& step) {
      Value sum = neutral;
      for (int i = 0; i < batch; ++i) {
        const Index place = begin + (step * batch + i) * team + member;
        sum = combine(problem.reducer, sum, select(place < end, problem.input.load(k, {place}, place < end), neutral));
      }
      partial.set(combine(problem.reducer, partial.get(), sum));
    });
    problem.output.store(k, {segment}, reduce_across(k, problem.reducer, partial.get(), team),
                         segment < segments && equal(member, 0));
  });
}

const Variant<SegmentsProblem> teams{
    .name = "team",
    .applies = [](const SegmentsProblem&, const Capabilities&) { return Condition(true); },
    .configurations = [](const SegmentsProblem& problem, const Capabilities& capabilities,
                         sym::Hints& hints) -> std::vector<Config> {
      const int64_t mean = hints.bucket(problem.input.shape[0]) / hints.bucket(problem.output.shape[0]);
      const int64_t largest = floor_power_of_two(std::min(capabilities.max_workgroup_size, 1024));
      const auto team = static_cast<int>(std::clamp<int64_t>(floor_power_of_two(mean / 8), 1, largest));
      return {{{"team", team}}, {{"team", team == 32 ? 256 : 32}}};
    },
    .build = build_teams,
};

}  // namespace

void reduce_segments(Recipe& recipe, const SegmentsProblem& problem) {
  build_best(recipe, "segments", problem, {&teams});
}

}  // namespace treadle::kernels
