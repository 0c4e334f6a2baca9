// For a few rows, as when a language model decodes, the time is that of reading the weights. A workgroup takes a
// panel; each invocation takes four of its columns, 16 bytes at a time, in its own stretches of the depth.
#include <algorithm>
#include <numeric>

#include "base/math.h"
#include "kernels/pointwise/pointwise.h"
#include "kernels/quantized/packed_weights.h"

namespace treadle::kernels {
namespace {

constexpr int own_columns = 4;
constexpr int column_groups = 4;
constexpr int panel_columns = own_columns * column_groups;

struct StreamSchedule {
  int rows;
  int sharers;  ///< The invocations that share a column's depth.
  int stretch;  ///< The depth that one of them takes at a time. It lies in one block.
};

Shape stream_grid(const gemm::Sizes& sizes, const StreamSchedule& schedule) {
  return {sizes.batch, ceil_div(sizes.n, panel_columns), ceil_div(sizes.m, schedule.rows)};
}

class StreamKernel {
 public:
  StreamKernel(const Builder& k, const QuantizedProblem& problem, const PackedWeights& weights,
               const StreamSchedule& schedule)
      : k_(k), problem_(problem), weights_(weights), schedule_(schedule), sums_(schedule.rows * own_columns) {
    const Coordinates at = sym::unflatten(k.workgroup_index(), stream_grid(problem.sizes(), schedule));
    batch_ = at[0];
    first_column_ = at[1] * panel_columns;
    first_row_ = at[2] * schedule.rows;
    panel_ = weights.first_panel(problem.matrix_for(k, batch_)) + at[1];
    for (Variable& sum : sums_) sum = k.variable(k.value(DType::f32, 0));
  }

  void accumulate(const Strided& a) const {
    const Index stretches = weights_.padded_depth() / schedule_.stretch;
    const int64_t rounds = sym::constant_of(ceil_div(stretches, schedule_.sharers));
    const auto add_round = [&](const Index& round) {
      const Index stretch = round * schedule_.sharers + k_.local_index() / column_groups;
      add_stretch(a, stretch * schedule_.stretch, gemm::in_tiled_range(stretch, stretches, schedule_.sharers));
    };
    // Unrolled, all of an invocation's loads are in flight at once.
    k_.loop(rounds, add_round, rounds * schedule_.rows <= 2 ? kernel::LoopHint::unroll : kernel::LoopHint::none);
  }

  void finish() const {
    const Index me = k_.local_index();
    const int together = std::clamp(k_.subgroup_width(), column_groups, k_.workgroup_size());
    const int parts = k_.workgroup_size() / together;
    const int outputs = schedule_.rows * panel_columns;
    const Buffer partials = k_.shared(DType::f32, parts * outputs);
    for (int i = 0; i < std::ssize(sums_); ++i) {
      Value sum = sums_[i].get();
      for (int mask = column_groups; mask < together; mask *= 2) sum = sum + shuffle_xor(sum, mask);
      const Index output = i / own_columns * panel_columns + me % column_groups * own_columns + i % own_columns;
      partials.store(me / together * outputs + output, sum, me % together < column_groups);
    }
    k_.barrier();
    k_.when(me < outputs, [&] {
      const Variable total = k_.variable(k_.value(DType::f32, 0));
      k_.loop(parts, [&](const Index& part) { total.set(total.get() + partials.load(part * outputs + me)); });
      const Index m = first_row_ + me / panel_columns;
      const Index n = first_column_ + me % panel_columns;
      problem_.c.store(k_, {batch_, m, n}, total.get(),
                       has_row(m) && gemm::in_tiled_range(n, problem_.sizes().n, panel_columns));
    });
  }

 private:
  Condition has_row(const Index& m) const { return gemm::in_tiled_range(m, problem_.sizes().m, schedule_.rows); }

  void add_stretch(const Strided& a, const Index& first, const Condition& exists) const {
    const auto column = [&](int j) {
      return panel_ * panel_columns + k_.local_index() % column_groups * own_columns + j;
    };
    std::vector<Value> unscaled(sums_.size(), k_.value(DType::f32, 0));
    for (int step = 0; step < schedule_.stretch; ++step) {
      for (int j = 0; j < own_columns; ++j) {
        const Value weight = weights_.unscaled(k_, column(j), first + step, exists);
        for (int i = 0; i < schedule_.rows; ++i) {
          const Index m = first_row_ + i;
          const Value left = widen(a.memory.in(k_).load(a.index({batch_, m, first + step}), exists && has_row(m)));
          unscaled[i * own_columns + j] = fma(left, weight, unscaled[i * own_columns + j]);
        }
      }
    }
    for (int i = 0; i < std::ssize(sums_); ++i)
      sums_[i].set(fma(unscaled[i], weights_.scale(k_, column(i % own_columns), first, exists), sums_[i].get()));
  }

  const Builder& k_;
  const QuantizedProblem& problem_;
  const PackedWeights& weights_;
  StreamSchedule schedule_;
  std::vector<Variable> sums_;
  Index batch_;
  Index panel_;
  Index first_row_;
  Index first_column_;
};

std::vector<Config> stream_configurations(const QuantizedProblem& problem, const Capabilities& capabilities,
                                          sym::Hints& hints) {
  const gemm::Sizes sizes = problem.sizes();
  const int rows = capabilities.slow_compiler || hints.decide(sizes.m <= 1) ? 1 : hints.decide(sizes.m <= 2) ? 2 : 4;
  const int stretch = capabilities.slow_compiler ? 32 / problem.bits : std::gcd(problem.block, rows > 2 ? 16 : 32);
  // Without subgroups, every sharer's sums go through shared memory.
  const int most =
      capabilities.subgroup_width < 16 ? 32 : std::min(capabilities.max_workgroup_size, 512) / column_groups;
  const int64_t panels = hints.bucket(sizes.batch) * sym::constant_of(ceil_div(sizes.n, panel_columns));
  const int64_t to_fill = ceil_div(int64_t{capabilities.compute_units} * 1024 / column_groups, panels);
  const int64_t stretches = sym::constant_of(ceil_div(sizes.k, stretch));
  const auto best = std::clamp<int64_t>(std::min(floor_power_of_two(to_fill), ceil_power_of_two(stretches)), 16, most);
  std::vector<Config> space;
  for (int sharers = 16; sharers <= most; sharers *= 2)
    space.insert(sharers == best ? space.begin() : space.end(),
                 {{"rows", rows}, {"sharers", sharers}, {"stretch", stretch}});
  return space;
}

void build_stream(Recipe& recipe, const QuantizedProblem& problem, const Config& config) {
  const StreamSchedule schedule{config.at("rows"), config.at("sharers"), config.at("stretch")};
  const PackedWeights weights(recipe, problem);
  const Strided a = arranged(recipe, problem.a, {0, 1, 2}, problem.block);
  const Index workgroups = sym::product(stream_grid(problem.sizes(), schedule));
  recipe.kernel("quantized_stream", {workgroups, schedule.sharers * column_groups}, [&](const Builder& k) {
    const StreamKernel kernel(k, problem, weights, schedule);
    kernel.accumulate(a);
    kernel.finish();
  });
}

}  // namespace

const Variant<QuantizedProblem> stream_quantized{
    .name = "stream",
    .applies = [](const QuantizedProblem&, const Capabilities& capabilities) -> Condition {
      return !capabilities.simd_loops;
    },
    .preferred = [](const QuantizedProblem& problem, const Capabilities&) { return problem.sizes().m <= 16; },
    .configurations = stream_configurations,
    .build = build_stream,
};

}  // namespace treadle::kernels
