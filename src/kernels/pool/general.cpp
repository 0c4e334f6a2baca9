// Each invocation loops over the part of one window that is inside the input, for one vector of channels.
#include "kernels/pool/tiling.h"

namespace treadle::kernels {
namespace {

/// Visits the taps of output `at` in row-major order, from `axis` inwards.
void for_each_tap(const Builder& k, const PoolProblem& problem, Coordinates at, size_t axis,
                  FunctionRef<void(const Coordinates&)> visit) {
  if (axis == at.size()) return visit(at);
  const PoolAxis& along = problem.axes[axis];
  const Index output = at[axis];
  const PoolAxis::Taps taps = along.stays_inside(along.output).always() ? PoolAxis::Taps{0, along.window}
                                                                        : along.taps_between(output, 0, along.input);
  k.loop(along.slides() ? taps.count : 1, [&](const Index& tap) {
    if (along.slides()) at[axis] = along.tap(output, taps.first + tap);
    for_each_tap(k, problem, at, axis + 1, visit);
  });
}

Coordinates in_channel(Coordinates at, int channel) {
  at.back() += channel;
  return at;
}

void reduce_window(const Builder& k, const PoolProblem& problem, const Coordinates& at, int channels) {
  std::vector<Variable> totals, positions;
  for (int i = 0; i < channels; ++i) {
    totals.push_back(k.variable(problem.neutral(k)));
    if (problem.finds_position()) positions.push_back(k.variable(k.value(DType::i64, -1)));
  }
  for_each_tap(k, problem, at, 0, [&](const Coordinates& tap) {
    for (int i = 0; i < channels; ++i) {
      const Value value = problem.read(k, in_channel(tap, i), true), before = totals[i].get();
      totals[i].set(combine(problem.reducer(), before, value));
      if (!problem.finds_position()) continue;
      // A NaN beats every number, and nothing beats a NaN.
      const Value wins = (positions[i].get() < 0) | (~(value <= before) & equal(before, before));
      const Index position = sym::dot(in_channel(tap, i), problem.each(&PoolAxis::position_stride));
      positions[i].set(select(wins, position, positions[i].get()));
    }
  });
  for (int i = 0; i < channels; ++i)
    problem.write(k, in_channel(at, i), (problem.finds_position() ? positions : totals)[i].get(), true);
}

void build_general(Recipe& recipe, const PoolProblem& problem, const Config&) {
  const int channels = channels_in_vector(problem, recipe.capabilities());
  PoolTiling(problem, recipe.capabilities(), {{"inner", channels}})
      .for_each_tile(recipe, "pool",
                     [&](const Builder& k, const Coordinates& at) { reduce_window(k, problem, at, channels); });
}

}  // namespace

const Variant<PoolProblem> general_pool{
    .name = "general",
    .applies = [](const PoolProblem&, const Capabilities&) -> Condition { return true; },
    .build = build_general,
};

}  // namespace treadle::kernels
