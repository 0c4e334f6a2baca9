#include "kernels/scan/scan.h"

#include "base/dtype.h"
#include "kernels/family.h"
#include "kernels/pointwise/invocations.h"
#include "kernels/pointwise/pointwise.h"

namespace treadle::kernels {
namespace {

constexpr int chunk = 64;

/// Goes through one chunk of a row from `start`, and gives the total. Writes the running totals if `writes`.
Value walk_chunk(const Builder& k, const ScanProblem& problem, const Coordinates& at, const Value& start, bool writes) {
  const Index& length = problem.input.shape[1];
  const Variable total = k.variable(k.value(compute_type(problem.input.dtype), start));
  k.loop(min(length, chunk), [&](const Index& i) {
    const Coordinates position{at[0], at[1] * chunk + i};
    k.when(position[1] < length, [&] {
      const Value element = problem.input.load(k, position, true);
      total.set(problem.multiplies ? total.get() * element : total.get() + element);
      if (writes) problem.output.store(k, position, total.get(), true);
    });
  });
  return total.get();
}

/// An invocation takes a chunk. The chunks' totals are scanned in the same way, to give each its start.
void build_chunked(Recipe& recipe, const ScanProblem& problem, const Config& config) {
  const DType dtype = compute_type(problem.input.dtype);
  const Shape chunks{problem.input.shape[0], ceil_div(problem.input.shape[1], chunk)};
  const AxisOrder order{0, 1};
  const int identity = problem.multiplies ? 1 : 0;
  std::optional<Strided> starts;
  if (recipe.hints().decide(problem.input.shape[1] > chunk)) {
    const Strided totals = materialize(recipe, dtype, chunks, [&](const Builder& k, const Coordinates& at) {
      return walk_chunk(k, problem, at, identity, false);
    });
    starts = recipe.scratch(dtype, chunks, order);
    build_chunked(recipe, {problem.multiplies, Input::from(totals, chunks, order), Output::to(*starts, chunks, order)},
                  config);
  }
  for_each_invocation(recipe, "scan", chunks, [&](const Builder& k, const Coordinates& at) {
    const Condition follows = at[1] > 0;
    const Value start =
        starts ? select(follows, starts->memory.in(k).load(starts->index({at[0], at[1] - 1}), follows), identity)
               : identity;
    walk_chunk(k, problem, at, start, true);
  });
}

const Variant<ScanProblem> chunked{"chunked", [](const ScanProblem&, const Capabilities&) { return Condition(true); },
                                   nullptr, nullptr, build_chunked};

}  // namespace

void scan(Recipe& recipe, const ScanProblem& problem) { build_best(recipe, "scan", problem, {&chunked}); }

}  // namespace treadle::kernels
