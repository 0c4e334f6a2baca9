// A float32 is the sum of three bfloat16 terms, and a code less a whole zero point is a bfloat16. So matrix units can
// multiply the two without rounding either, a stretch of the depth that has one scale at a time.
#include <algorithm>
#include <array>
#include <numeric>

#include "base/math.h"
#include "kernels/gemm/unstaged.h"
#include "kernels/pointwise/pointwise.h"
#include "kernels/quantized/packed_weights.h"

namespace treadle::kernels {
namespace {

using gemm::UnstagedSchedule;
using gemm::UnstagedTile;

/// The smallest comes first. Cutting, unlike rounding, cannot overflow.
std::array<Value, 3> terms_of(const Value& x) {
  const auto leading = [](const Value& y) { return bitcast(bitcast(y, DType::i32) & -(1 << 16), DType::f32); };
  // An infinity leaves no rest.
  const Value rest = select(equal(leading(x), x), 0, x - leading(x));
  return {rest - leading(rest), leading(rest), leading(x)};
}

int stretch_of(const QuantizedProblem& problem) { return std::gcd(problem.block, 2 * UnstagedSchedule::side); }

class TermsKernel {
 public:
  TermsKernel(const Builder& k, const QuantizedProblem& problem, const PackedWeights& weights,
              const UnstagedSchedule& schedule)
      : k_(k),
        weights_(weights),
        schedule_(schedule),
        tile_(k, problem.sizes(), schedule, stretch_of(problem)),
        first_column_(weights.first_panel(problem.matrix_for(k, tile_.batch())) * weights.format().width),
        sums_(schedule.bands() * schedule.panels() * UnstagedTile::lane_elements) {
    for (Variable& sum : sums_) sum = k.variable(k.value(DType::f32, 0));
  }

  void run(const Strided& a, const gemm::Store& store) const {
    const auto add_stretch = [&](const Index& first) {
      for (int band = 0; band < schedule_.bands(); ++band) add_scaled(band, first, unscaled_products(a, band, first));
    };
    tile_.for_each_stretch(add_stretch, kernel::LoopHint::none);
    std::vector<Value> totals;
    for (const Variable& sum : sums_) totals.push_back(sum.get());
    tile_.finish(totals, store);
  }

 private:
  /// By panel.
  std::vector<Value> unscaled_products(const Strided& a, int band, const Index& first) const {
    const auto code = [&](const Index& n, const Index& depth) {
      return weights_.unscaled(k_, first_column_ + n, depth, true);
    };
    std::vector<Value> products(schedule_.panels(), fill_accumulator(k_, UnstagedSchedule::shape(DType::bf16), 0));
    for (int term = 0; term < 3; ++term) {
      for (int step = 0; step < tile_.steps(); ++step) {
        const Value left = tile_.left(DType::bf16, band, first, step, [&](const Index& m, const Index& depth) {
          return terms_of(a.memory.in(k_).load(a.index({tile_.batch(), m, depth})))[term];
        });
        for (int panel = 0; panel < schedule_.panels(); ++panel)
          products[panel] = mma(left, tile_.right(DType::bf16, panel, first, step, code), products[panel]);
      }
    }
    return products;
  }

  void add_scaled(int band, const Index& first, const std::vector<Value>& products) const {
    for (int panel = 0; panel < schedule_.panels(); ++panel) {
      for (int element = 0; element < UnstagedTile::lane_elements; ++element) {
        const Value scale = weights_.scale(k_, first_column_ + tile_.column_of_sum(panel, element), first, true);
        const Variable& sum = sums_[(band * schedule_.panels() + panel) * UnstagedTile::lane_elements + element];
        sum.set(fma(products[panel][element], scale, sum.get()));
      }
    }
  }

  const Builder& k_;
  const PackedWeights& weights_;
  UnstagedSchedule schedule_;
  UnstagedTile tile_;
  Index first_column_;  ///< Of the matrix, in the stack.
  std::vector<Variable> sums_;
};

/// From large to small. The pick is the first to give each compute unit six subgroups.
std::vector<Config> terms_configurations(const QuantizedProblem& problem, const Capabilities& capabilities,
                                         sym::Hints& hints) {
  const gemm::Sizes sizes = problem.sizes();
  const int64_t m = hints.bucket(sizes.m);
  std::vector<Config> space;
  std::optional<size_t> best;
  for (const UnstagedSchedule& schedule :
       {UnstagedSchedule{32, 64, 2, 2}, {32, 64, 1, 4}, {16, 64, 1, 4}, {16, 32, 1, 8}, {16, 32, 1, 16}}) {
    const int64_t tiles =
        hints.bucket(sizes.batch) * ceil_div(m, schedule.m) * ceil_div(hints.bucket(sizes.n), schedule.n);
    if (!best && 2 * m > schedule.m && tiles * schedule.sharers >= 6 * capabilities.compute_units) best = space.size();
    space.push_back(schedule.to_config());
  }
  std::swap(space.front(), space[best.value_or(space.size() - 1)]);
  return space;
}

void build_terms(Recipe& recipe, const QuantizedProblem& problem, const Config& config) {
  const UnstagedSchedule schedule = UnstagedSchedule::from(config);
  const PackedWeights weights(recipe, problem);
  const Strided a = arranged(recipe, problem.a, {0, 1, 2}, stretch_of(problem));
  recipe.kernel("quantized_terms", schedule.launch(problem.sizes()),
                [&](const Builder& k) { TermsKernel(k, problem, weights, schedule).run(a, problem.store()); });
}

}  // namespace

const Variant<QuantizedProblem> terms_quantized{
    .name = "terms",
    .applies = [](const QuantizedProblem& problem, const Capabilities& capabilities) -> Condition {
      const bool has_whole_codes = !problem.table && !(problem.zeros && is_float(problem.zeros->dtype));
      return problem.a.dtype == DType::f32 && has_whole_codes && problem.block % UnstagedSchedule::side == 0 &&
             UnstagedSchedule::runs_on(capabilities, DType::bf16);
    },
    .preferred = [](const QuantizedProblem& problem,
                    const Capabilities&) { return !problem.tf32 && problem.sizes().m > 8; },
    .configurations = terms_configurations,
    .build = build_terms,
};

}  // namespace treadle::kernels
