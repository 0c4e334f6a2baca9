// A workgroup takes a few whole columns, and holds them in registers before it waits for its row. Each launch thus
// streams its first weights while the one before it ends.
#include "kernels/matmul/row_product.h"

#include <algorithm>

#include "base/math.h"
#include "kernels/gemm/gemm.h"
#include "kernels/pointwise/pointwise.h"
#include "kernels/reduce/reduce.h"

namespace treadle::kernels {
namespace {

constexpr int row_sharers = 256;
constexpr int most_row_steps = 16;
/// Of 16 bytes, for an invocation. With no more, four workgroups share a compute unit's registers.
constexpr int usual_loads = 8;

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
  RowKernel(const Builder& k, const RowProductProblem& problem, const std::vector<Strided>& matrices,
            const RowSchedule& schedule)
      : k_(k),
        problem_(problem),
        matrices_(matrices),
        schedule_(schedule),
        run_(gemm::run_length(matrices[0].memory.dtype)),
        lines_(schedule.columns * static_cast<int>(matrices.size())) {}

  void fetch() {
    for (int step = 0; step < schedule_.steps; ++step) {
      for (int line = 0; line < lines_; ++line) {
        const Strided& matrix = matrices_[line / schedule_.columns];
        const Index n = k_.workgroup_index() * schedule_.columns + line % schedule_.columns;
        weights_.push_back(matrix.memory.in(k_).load_vector(matrix.index({start(step), n}), run_,
                                                            has_step(step) && has_column(n), schedule_.order));
      }
    }
    if (!problem_.gains) return;
    // Through shared memory, they arrive before the wait too.
    gains_ = k_.shared(DType::f32, schedule_.steps * run_ * schedule_.invocations);
    for (int i = 0; i < schedule_.steps * run_; ++i)
      gains_.store(gain_place(i), problem_.gains->load(k_, {start(i / run_) + i % run_}, has_step(i / run_)));
  }

  void multiply() const {
    std::vector<Value> row;
    for (int i = 0; i < schedule_.steps * run_; ++i)
      row.push_back(problem_.row.load(k_, {0, start(i / run_) + i % run_}, has_step(i / run_)));
    Value squares = k_.value(DType::f32, 0);
    std::vector<Value> sums(lines_, squares);
    for (int i = 0; i < std::ssize(row); ++i) {
      squares = fma(row[i], row[i], squares);
      const Value element = problem_.gains ? row[i] * gains_.load(gain_place(i)) : row[i];
      for (int line = 0; line < lines_; ++line)
        sums[line] = fma(element, widen(weights_[i / run_ * lines_ + line][i % run_]), sums[line]);
    }
    const RowSums results(k_, problem_, schedule_.columns, static_cast<int>(matrices_.size()));
    const int holders = k_.subgroup_width() / lines_;
    results.put(k_.lane_index() / holders, sum_and_spread(k_, sums), equal(k_.lane_index() % holders, 0));
    results.finish(squares);
  }

 private:
  const Index& depth() const { return problem_.row.shape[1]; }
  Index start(int step) const { return (step * schedule_.invocations + k_.local_index()) * run_; }
  Condition has_step(int step) const { return start(step) < depth(); }
  Index gain_place(int i) const { return (i / 4 * schedule_.invocations + k_.local_index()) * 4 + i % 4; }
  Condition has_column(const Index& n) const {
    return gemm::in_tiled_range(n, problem_.result.shape[1], schedule_.columns);
  }

  const Builder& k_;
  const RowProductProblem& problem_;
  const std::vector<Strided>& matrices_;
  RowSchedule schedule_;
  int run_;
  int lines_;                   ///< The workgroup's columns of all the matrices.
  std::vector<Value> weights_;  ///< Runs, by step and then line.
  Buffer gains_;
};

RowSchedule row_schedule(std::span<const Input> matrices, const Capabilities& capabilities) {
  const Input& matrix = matrices[0];
  const int64_t runs = sym::constant_of(matrix.shape[0]) / gemm::run_length(matrix.dtype);
  const int64_t steps = ceil_div(runs, row_sharers);
  int64_t columns = floor_power_of_two(std::max<int64_t>(usual_loads / (steps * std::ssize(matrices)), 1));
  while (columns > 1 && sym::constant_of(matrix.shape[1]) < columns * capabilities.compute_units) columns /= 2;
  return {static_cast<int>(round_up(ceil_div(runs, steps), capabilities.subgroup_width)), static_cast<int>(steps),
          static_cast<int>(columns), early_order(capabilities)};
}

}  // namespace

kernel::MemoryOrder early_order(const Capabilities& capabilities) {
  return capabilities.tensor_copy ? kernel::MemoryOrder::relaxed : kernel::MemoryOrder::plain;
}

bool has_row_product(DType dtype, int64_t depth, int64_t n, const Capabilities& capabilities) {
  const int run = gemm::run_length(dtype);
  return !capabilities.simd_loops && !capabilities.slow_compiler && capabilities.subgroup_width >= 16 &&
         capabilities.max_workgroup_size >= row_sharers && depth % run == 0 &&
         depth <= int64_t{run} * row_sharers * most_row_steps &&
         byte_size(DType::f32, 2 * depth + 1024) <= capabilities.max_shared_bytes &&
         byte_size(DType::f32, depth * n) <= capabilities.max_buffer_bytes;
}

void row_product(Recipe& recipe, const RowProductProblem& problem, std::span<const Input> matrices) {
  const RowSchedule schedule = row_schedule(matrices, recipe.capabilities());
  std::vector<Strided> packed;
  for (const Input& matrix : matrices)
    packed.push_back(arranged(recipe, matrix, {1, 0}, gemm::run_length(matrix.dtype)));
  const ir::LaunchShape launch{.workgroups = ceil_div(problem.result.shape[1], schedule.columns),
                               .workgroup_size = schedule.invocations,
                               .resident_workgroups = schedule.steps * std::ssize(matrices) <= usual_loads ? 4 : 1};
  recipe.kernel("row_product", launch, [&](const Builder& k) {
    RowKernel kernel(k, problem, packed, schedule);
    kernel.fetch();
    experimental::await_inputs(k);
    kernel.multiply();
  });
}

RowSums::RowSums(const Builder& k, const RowProductProblem& problem, int columns, int matrices)
    : k_(k),
      problem_(problem),
      columns_(columns),
      lines_(columns * matrices),
      subgroups_(k.workgroup_size() / k.subgroup_width()),
      partials_(k.shared(DType::f32, (lines_ + 1) * subgroups_)) {}

void RowSums::put(const Index& line, const Value& sum, const Condition& guard) const {
  partials_.store(line * subgroups_ + k_.subgroup_index(), sum, guard);
}

Value RowSums::total(const Index& line) const {
  Value sum = partials_.load(line * subgroups_);
  for (int i = 1; i < subgroups_; ++i) sum = sum + partials_.load(line * subgroups_ + i);
  return sum;
}

void RowSums::finish(const Value& squares) const {
  if (problem_.gains)
    put(lines_, reduce_across(k_, Reducer::sum, squares, k_.subgroup_width()), equal(k_.lane_index(), 0));
  k_.barrier();
  const Index me = k_.local_index();
  k_.when(me < columns_, [&] {
    const auto depth = static_cast<double>(sym::constant_of(problem_.row.shape[1]));
    const Value factor = problem_.gains ? 1 / sqrt(total(lines_) * (1 / depth) + problem_.epsilon) : Value(1);
    Value result = total(me) * factor;
    if (lines_ > columns_) result = result / (1 + exp(-result)) * (total(me + columns_) * factor);
    const Index n = k_.workgroup_index() * columns_ + me;
    problem_.result.store(k_, {0, n}, result, gemm::in_tiled_range(n, problem_.result.shape[1], columns_));
  });
}

}  // namespace treadle::kernels
