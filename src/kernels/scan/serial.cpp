// An invocation walks along a row, or along a piece of one if there are too few rows to fill the device.
#include "kernels/pointwise/invocations.h"
#include "kernels/scan/carries.h"

namespace treadle::kernels {
namespace {

/// Goes through `count` elements from `first` on, and gives the total. Stores the running totals if `stores`.
Tuple walk(const Builder& k, const ScanProblem& problem, const Index& row, const Index& first, const Index& count,
           int batch, const Tuple& start, bool stores) {
  const TupleVariable carried(k, start);
  k.loop(ceil_div(count, batch), [&](const Index& step) {
    const Index place = first + step * batch;
    // All of a batch's loads are under way before its first store.
    std::vector<Tuple> elements;
    for (int i = 0; i < batch; ++i) elements.push_back(problem.load(k, row, place + i, place + i < problem.length));
    Tuple running = carried.get();
    for (int i = 0; i < batch; ++i) {
      running = problem.monoid.combine(running, elements[i]);
      if (stores) problem.store(k, row, place + i, running, place + i < problem.length);
    }
    carried.set(running);
  });
  return carried.get();
}

void build_serial(Recipe& recipe, const ScanProblem& problem, const Config& config) {
  constexpr int piece = 64;
  const Capabilities& capabilities = recipe.capabilities();
  const int batch = config.at("batch");
  const int enough_rows = capabilities.compute_units * (capabilities.simd_loops ? 64 : 256);
  if (recipe.hints().decide(problem.length <= piece || problem.rows >= enough_rows)) {
    return for_each_invocation(recipe, "scan", {problem.rows}, [&](const Builder& k, const Coordinates& at) {
      walk(k, problem, at[0], 0, problem.length, batch, problem.monoid.identity(k), true);
    });
  }

  const Index pieces = ceil_div(problem.length, piece);
  const Shape shape = problem.across ? Shape{pieces, problem.rows} : Shape{problem.rows, pieces};
  const int row = problem.across ? 1 : 0;
  Carries carries(recipe, problem, pieces);
  // The last piece's total takes in what lies past the end, but nothing follows it.
  for_each_invocation(recipe, "scan_totals", shape, [&](const Builder& k, const Coordinates& at) {
    const Tuple total = walk(k, problem, at[row], at[1 - row] * piece, piece, batch, problem.monoid.identity(k), false);
    carries.record(k, at[row], at[1 - row], total, true);
  });
  carries.scan(recipe);
  for_each_invocation(recipe, "scan", shape, [&](const Builder& k, const Coordinates& at) {
    walk(k, problem, at[row], at[1 - row] * piece, piece, batch, carries.before(k, at[row], at[1 - row], true), true);
  });
}

}  // namespace

const Variant<ScanProblem> serial_scan{
    .name = "serial",
    .applies = [](const ScanProblem&, const Capabilities&) { return Condition(true); },
    .preferred = [](const ScanProblem& problem,
                    const Capabilities& capabilities) { return Condition(problem.across || capabilities.simd_loops); },
    .configurations = [](const ScanProblem&, const Capabilities& capabilities, sym::Hints&) -> std::vector<Config> {
      return {{{"batch", capabilities.simd_loops || capabilities.slow_compiler ? 1 : 8}}};
    },
    .build = build_serial,
};

}  // namespace treadle::kernels
