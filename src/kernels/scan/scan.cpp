#include "kernels/scan/scan.h"

#include "base/format.h"
#include "kernels/axis_lines.h"

namespace treadle::kernels {

void scan(Recipe& recipe, const ScanProblem& problem) {
  recipe.cover(problem.rows * problem.length);
  const runtime::ProblemKey key{formatted("{} bytes {}", problem.monoid.bytes(), problem.across ? "across" : "along"),
                                {{"rows", problem.rows}, {"length", problem.length}}};
  build_best(recipe, "scan", problem, {&serial_scan, &look_back_scan, &tiled_scan}, key);
}

void accumulate(Recipe& recipe, Reducer reducer, int axis, const Input& input, const std::optional<Input>& heads,
                const Output& output) {
  const AxisLines lines(input.shape, input.order, axis);
  const Monoid monoid = monoid_of(reducer, compute_type(input.dtype));
  scan(recipe, {.rows = lines.count(),
                .length = lines.length(),
                .across = lines.runs_across(input.order),
                .monoid = heads ? segmented(monoid) : monoid,
                .load =
                    [&](const Builder& k, const Index& row, const Index& place, const Condition& guard) {
                      Tuple tuple{input.load(k, lines.at(row, place), guard)};
                      if (heads) tuple.push_back(cast(heads->load(k, lines.at(row, place), guard), DType::u32));
                      return tuple;
                    },
                .store = [&](const Builder& k, const Index& row, const Index& place, const Tuple& running,
                             const Condition& guard) { output.store(k, lines.at(row, place), running[0], guard); }});
}

}  // namespace treadle::kernels
