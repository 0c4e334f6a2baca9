#include "kernels/sort/sort.h"

#include "kernels/axis_lines.h"
#include "kernels/sort/rows.h"

namespace treadle::kernels {

void sort(Recipe& recipe, const SortProblem& problem) {
  const AxisLines lines(problem.keys.shape, problem.keys.order, problem.axis);
  const sorting::KeyCode code(problem.keys.dtype, problem.descending);
  sorting::Rows rows{lines.count(), lines.length(), problem.sorted_keys.shape[problem.axis], code};
  const DType value_type = problem.values.dtype == DType::boolean ? DType::u32 : compute_type(problem.values.dtype);
  if (problem.sorted_values.wanted) rows.value_type = value_type;

  rows.load_key = [&](const Builder& k, const Index& row, const Index& place, const Condition& guard) {
    return code.encode(problem.keys.load(k, lines.at(row, place), guard));
  };
  rows.load_value = [&](const Builder& k, const Index& row, const Index& place, const Condition& guard) {
    return cast(problem.values.load(k, lines.at(row, place), guard), value_type);
  };
  rows.store = [&](const Builder& k, const Index& row, const Index& place, const sorting::Item& item,
                   const Condition& guard) {
    const Condition is_kept = guard && (rows.kept == rows.length || place < rows.kept);
    problem.sorted_keys.store(k, lines.at(row, place), code.decode(item.key), is_kept);
    if (rows.value_type) problem.sorted_values.store(k, lines.at(row, place), item.value, is_kept);
  };
  sort_rows(recipe, rows);
}

}  // namespace treadle::kernels
