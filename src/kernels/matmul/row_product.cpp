// A workgroup takes a few whole columns, and holds them in registers before it waits for its row. Each launch thus
// streams its first weights while the one before it ends.
#include "kernels/matmul/row_product.h"

#include <algorithm>
#include <cstdlib>

#include "base/math.h"
#include "kernels/gemm/gemm.h"
#include "kernels/pointwise/pointwise.h"
#include "kernels/reduce/reduce.h"

namespace treadle::kernels {
namespace {

constexpr int row_sharers = 256;
constexpr int most_row_steps = 16;

int trial_number(const char* name, int usual) {
  return std::getenv(name) != nullptr ? std::atoi(std::getenv(name)) : usual;
}

struct RowSchedule {
  int invocations;
  int steps;    ///< The runs of 16 bytes that an invocation takes from each column.
  int columns;  ///< Of each matrix, for a workgroup.
  kernel::MemoryOrder order;
};

/// Sums each of `values`, a power of two of them, across the subgroup. Each is left in an equal stretch of its lanes.
Value sum_and_spread(const Builder& k, std::vector<Value> values) {
  for (int mask = k.subgroup_width() / 2; mask > 0; mask /= 2) {
    const size_t half = values.size() / 2;
    if (half == 0) values[0] = values[0] + shuffle_xor(values[0], mask);
    const Condition is_upper = equal(k.lane_index() / mask % 2, 1);
    for (size_t i = 0; i < half; ++i) {
      const Value given_away = select(is_upper, values[i], values[i + half]);
      values[i] = select(is_upper, values[i + half], values[i]) + shuffle_xor(given_away, mask);
    }
    values.resize(values.size() - half);
  }
  return values[0];
}

class RowKernel {
 public:
  RowKernel(const Builder& k, const RowProductProblem& problem, const RowSchedule& schedule)
      : k_(k),
        problem_(problem),
        schedule_(schedule),
        run_(gemm::run_length(problem.matrices[0].dtype)),
        lines_(schedule.columns * static_cast<int>(problem.matrices.size())) {}

  void fetch(const std::vector<Strided>& matrices) {
    for (int step = 0; step < schedule_.steps; ++step) {
      for (int line = 0; line < lines_; ++line) {
        const Strided& matrix = matrices[line / schedule_.columns];
        const Index n = column(line % schedule_.columns);
        weights_.push_back(matrix.memory.in(k_).load_vector(matrix.index({start(step), n}), run_,
                                                            has_step(step) && has_column(n), schedule_.order));
      }
      for (int i = 0; problem_.gains && i < run_; ++i)
        gains_.push_back(problem_.gains->load(k_, {start(step) + i}, has_step(step)));
    }
  }

  void multiply() const {
    std::vector<Value> row;
    for (int i = 0; i < schedule_.steps * run_; ++i)
      row.push_back(problem_.row.load(k_, {0, start(i / run_) + i % run_}, has_step(i / run_)));
    Value squares = k_.value(DType::f32, 0);
    std::vector<Value> sums(lines_, squares);
    for (int i = 0; i < std::ssize(row); ++i) {
      squares = fma(row[i], row[i], squares);
      const Value element = problem_.gains ? row[i] * gains_[i] : row[i];
      for (int line = 0; line < lines_; ++line)
        sums[line] = fma(element, widen(weights_[i / run_ * lines_ + line][i % run_]), sums[line]);
    }
    finish(sums, squares);
  }

 private:
  const Index& depth() const { return problem_.row.shape[1]; }
  Index start(int step) const { return (step * schedule_.invocations + k_.local_index()) * run_; }
  Condition has_step(int step) const { return start(step) < depth(); }
  Index column(const Index& own) const { return k_.workgroup_index() * schedule_.columns + own; }
  Condition has_column(const Index& n) const {
    return gemm::in_tiled_range(n, problem_.result.shape[1], schedule_.columns);
  }

  void finish(const std::vector<Value>& sums, const Value& squares) const {
    const int width = k_.subgroup_width();
    const int parts = schedule_.invocations / width;
    const int holders = width / lines_;
    // A line for each sum, and one for the squares.
    const Buffer partials = k_.shared(DType::f32, (lines_ + 1) * parts);
    partials.store(k_.lane_index() / holders * parts + k_.subgroup_index(), sum_and_spread(k_, sums),
                   equal(k_.lane_index() % holders, 0));
    if (problem_.gains) {
      partials.store(lines_ * parts + k_.subgroup_index(), reduce_across(k_, Reducer::sum, squares, width),
                     equal(k_.lane_index(), 0));
    }
    k_.barrier();
    const Index me = k_.local_index();
    k_.when(me < schedule_.columns, [&] {
      const auto total = [&](const Index& line) {
        Value sum = partials.load(line * parts);
        for (int part = 1; part < parts; ++part) sum = sum + partials.load(line * parts + part);
        return sum;
      };
      const auto count = static_cast<double>(sym::constant_of(depth()));
      const auto product = [&](const Index& line) {
        return problem_.gains ? total(line) * (1 / sqrt(total(lines_) * (1 / count) + problem_.epsilon)) : total(line);
      };
      Value result = product(me);
      if (problem_.matrices.size() == 2) result = result / (1 + exp(-result)) * product(me + schedule_.columns);
      problem_.result.store(k_, {0, column(me)}, result, has_column(column(me)));
    });
  }

  const Builder& k_;
  const RowProductProblem& problem_;
  RowSchedule schedule_;
  int run_;
  int lines_;                   ///< The workgroup's columns of all the matrices.
  std::vector<Value> weights_;  ///< Runs, by step and then line.
  std::vector<Value> gains_;
};

RowSchedule row_schedule(const RowProductProblem& problem, const Capabilities& capabilities) {
  const int usual_loads = trial_number("X_LOADS", 8);
  const Input& matrix = problem.matrices[0];
  const int64_t runs = sym::constant_of(matrix.shape[0]) / gemm::run_length(matrix.dtype);
  const int64_t steps = ceil_div(runs, trial_number("X_SHARERS", row_sharers));
  int64_t columns = floor_power_of_two(std::max<int64_t>(usual_loads / (steps * std::ssize(problem.matrices)), 1));
  while (columns > 1 && sym::constant_of(matrix.shape[1]) < columns * capabilities.compute_units) columns /= 2;
  return {static_cast<int>(round_up(ceil_div(runs, steps), capabilities.subgroup_width)), static_cast<int>(steps),
          static_cast<int>(columns),
          trial_number("X_RELAXED", 0) != 0 ? kernel::MemoryOrder::relaxed : kernel::MemoryOrder::plain};
}

}  // namespace

bool has_row_product(DType dtype, int64_t depth, int64_t n, const Capabilities& capabilities) {
  const int run = gemm::run_length(dtype);
  return !capabilities.simd_loops && !capabilities.slow_compiler && capabilities.subgroup_width >= 16 &&
         capabilities.max_workgroup_size >= row_sharers && depth % run == 0 &&
         depth <= int64_t{run} * row_sharers * most_row_steps &&
         byte_size(DType::f32, depth * n) <= capabilities.max_buffer_bytes && trial_number("X_ROW", 1) != 0;
}

void row_product(Recipe& recipe, const RowProductProblem& problem) {
  const RowSchedule schedule = row_schedule(problem, recipe.capabilities());
  std::vector<Strided> matrices;
  for (const Input& matrix : problem.matrices)
    matrices.push_back(arranged(recipe, matrix, {1, 0}, gemm::run_length(matrix.dtype)));
  const ir::LaunchShape launch{.workgroups = ceil_div(problem.result.shape[1], schedule.columns),
                               .workgroup_size = schedule.invocations,
                               .resident_workgroups = trial_number("X_RESIDENT", 2)};
  recipe.kernel(problem.matrices.size() == 2 ? "gated_row_product" : "row_product", launch, [&](const Builder& k) {
    RowKernel kernel(k, problem, schedule);
    kernel.fetch(matrices);
    experimental::await_inputs(k);
    kernel.multiply();
  });
}

}  // namespace treadle::kernels
