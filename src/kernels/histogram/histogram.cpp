#include "kernels/histogram/histogram.h"

#include <algorithm>

#include "base/math.h"
#include "ir/assembler.h"
#include "kernels/family.h"
#include "kernels/pointwise/pointwise.h"

namespace treadle::kernels {
namespace {

constexpr int counting_workgroup = 256;

struct Counting : HistogramProblem {
  Memory counts;
};

/// Adds `size` elements of a row, from `first` on, to the counts at `slot_of` their bins.
void tally(const Builder& k, const Counting& problem, const Index& row, const Index& first, const Index& size,
           int items, const Buffer& counts, FunctionRef<Index(const Index& bin)> slot_of) {
  const int invocations = k.workgroup_size();
  const auto add = [&](const Index& start, int run, bool is_guarded) {
    std::vector<std::pair<Value, Condition>> named;
    for (int item = 0; item < items; ++item) {
      const Index place = start + item / run * run * invocations + k.local_index() * run;
      const Condition exists = !is_guarded || place < problem.length;
      for (const Value& bin : problem.bins_of(k, row, place + item % run, exists))
        named.emplace_back(cast(bin, DType::u32), exists);
    }
    for (const auto& entry : named) {
      k.when((entry.first < problem.bins) & entry.second,
             [&] { counts.atomic(kernel::Atomic::add, slot_of(k.index(entry.first, problem.bins)), 1); });
    }
  };
  const int longest = k.assembler().capabilities().max_vector_bytes > 0 ? std::min(items, 4) : 1;
  int run = longest;
  while (!is_multiple(problem.length, run)) run /= 2;
  k.loop(ceil_div(size, items * invocations), [&](const Index& step) {
    const Index start = first + step * items * invocations;
    // A single row starts aligned whatever its length, so only its end needs the short runs.
    if (run == longest || problem.rows != 1) return add(start, run, true);
    k.when(
        start + items * invocations <= problem.length, [&] { add(start, longest, false); },
        [&] { add(start, run, true); });
  });
}

/// Lanes that count in copies of their own do not meet in a bank of shared memory.
int copies_of_bins(int64_t bins, int64_t piece, const Capabilities& capabilities) {
  const int64_t words = std::min(capabilities.max_shared_bytes / 8, piece / 4);
  return static_cast<int>(
      floor_power_of_two(std::clamp<int64_t>(words / bins, 1, std::max(capabilities.subgroup_width, 1))));
}

/// Each workgroup counts a piece of a row in shared memory, and then adds its counts to the row's.
void build_privatized(Recipe& recipe, const Counting& problem, const Config& config) {
  const Capabilities& capabilities = recipe.capabilities();
  const int64_t bins = round_up(recipe.hints().bucket(problem.bins), counting_workgroup);
  const int64_t elements = recipe.hints().bucket(problem.rows * problem.length);
  // A piece must be long enough to pay for its bins, and short enough that there are plenty.
  const int64_t spread = std::min<int64_t>(elements / (int64_t{8} * capabilities.compute_units), 65536);
  const int64_t piece =
      ceil_power_of_two(std::max({spread, 2 * bins, int64_t{config.at("items")} * counting_workgroup}));
  const bool is_whole = recipe.hints().decide(problem.length <= piece);
  const int copies = is_whole ? 1 : copies_of_bins(bins, piece, capabilities);
  const int invocations =
      bins * copies >= 8192 && piece >= 16384 ? std::min(512, capabilities.max_workgroup_size) : counting_workgroup;
  const Index pieces = is_whole ? 1 : ceil_div(problem.length, piece);
  if (!is_whole) recipe.zero(problem.counts);
  recipe.kernel("histogram", {problem.rows * pieces, invocations}, [&](const Builder& k) {
    const Index row = k.workgroup_index() / pieces;
    const Buffer own = k.shared(DType::u32, bins * copies);
    const auto word_at = [&](const Index& step) { return step * invocations + k.local_index(); };
    k.loop(ceil_div(bins * copies, invocations),
           [&](const Index& step) { own.store(word_at(step), 0, word_at(step) < bins * copies); });
    k.barrier();
    tally(k, problem, row, k.workgroup_index() % pieces * piece, is_whole ? problem.length : piece, config.at("items"),
          own, [&](const Index& bin) { return bin * copies + k.local_index() % copies; });
    k.barrier();
    k.loop(ceil_div(bins, invocations), [&](const Index& step) {
      const Index bin = word_at(step);
      Value count = k.value(DType::u32, 0);
      for (int copy = 0; copy < copies; ++copy)
        count = count + own.load(bin * copies + (bin + copy) % copies, bin < bins);
      const Index slot = row * problem.bins + bin;
      if (is_whole) return problem.counts.in(k).store(slot, count, bin < problem.bins);
      k.when(count > 0, [&] { problem.counts.in(k).atomic(kernel::Atomic::add, slot, count); });
    });
  });
}

void build_in_place(Recipe& recipe, const Counting& problem, const Config& config) {
  const int piece = config.at("items") * counting_workgroup;
  const Index pieces = max(ceil_div(problem.length, piece), 1);
  recipe.zero(problem.counts);
  recipe.kernel("histogram", {problem.rows * pieces, counting_workgroup}, [&](const Builder& k) {
    const Index row = k.workgroup_index() / pieces;
    tally(k, problem, row, k.workgroup_index() % pieces * piece, piece, config.at("items"), problem.counts.in(k),
          [&](const Index& bin) { return row * problem.bins + bin; });
  });
}

std::vector<Config> counting_configurations(const Counting&, const Capabilities& capabilities, sym::Hints&) {
  return {{{"items", capabilities.slow_compiler || capabilities.simd_loops ? 1 : 8}}};
}

const Variant<Counting> privatized{"shared",
                                   [](const Counting& problem, const Capabilities& capabilities) {
                                     const int64_t words = floor_power_of_two(capabilities.max_shared_bytes / 4);
                                     return problem.bins <= std::min<int64_t>(words, 16384);
                                   },
                                   nullptr, counting_configurations, build_privatized};
const Variant<Counting> in_place{"global", [](const Counting&, const Capabilities&) { return Condition(true); },
                                 nullptr, counting_configurations, build_in_place};

}  // namespace

Memory count_bins(Recipe& recipe, const HistogramProblem& problem) {
  recipe.cover(problem.rows * problem.length);
  const Counting counting{problem, recipe.scratch(DType::u32, problem.rows * problem.bins)};
  build_best(recipe, "histogram", counting, {&privatized, &in_place});
  return counting.counts;
}

void histogram(Recipe& recipe, const Input& integers, const Output& output) {
  const Index& bins = output.shape[0];
  const Memory counts = count_bins(
      recipe,
      {1, integers.shape[0], bins, [&](const Builder& k, const Index&, const Index& place, const Condition& guard) {
         const Value bin = integers.load(k, {place}, guard);
         if (bit_width(bin.dtype()) == 32) return std::vector{bin};
         return std::vector{cast(min(cast(bin, DType::u64), Value(bins)), DType::u32)};
       }});
  for_each_element(
      recipe, "histogram_finish", output.shape, output.order, output.dtype,
      [&](const Builder& k, const Coordinates& at) { output.store(k, at, counts.in(k).load(at[0]), true); });
}

}  // namespace treadle::kernels
