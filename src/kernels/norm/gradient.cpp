// A team keeps a row in registers. It takes many rows in turn, and so also sums down its own columns on the way.
#include "kernels/norm/gradient.h"

#include <numeric>

#include "base/math.h"
#include "kernels/reduce/reduce.h"

namespace treadle::kernels {
namespace {

constexpr int workgroup_size = 256;
/// Of an invocation. Each takes four registers.
constexpr int usual_own_columns = 12;
constexpr int most_own_columns = 24;

struct RowShare {
  int run;  ///< Neighbouring columns that an invocation takes at once.
  int team = 1;
  int steps = 0;

  explicit RowShare(int64_t columns) : run(static_cast<int>(std::gcd(columns, 4))) {
    const int most = columns <= workgroup_size * usual_own_columns ? usual_own_columns : most_own_columns;
    while (team < std::min<int64_t>(columns / run, 32) || int64_t{team} * most < columns) team *= 2;
    steps = static_cast<int>(ceil_div(columns, int64_t{team} * run));
  }

  int teams() const { return workgroup_size / team; }
  int resident_workgroups() const { return steps * run <= usual_own_columns ? 3 : 2; }
};

class NormKernel {
 public:
  NormKernel(const Builder& k, const NormGradientProblem& problem)
      : k_(k),
        problem_(problem),
        columns_(sym::constant_of(problem.x.shape[1])),
        share_(columns_),
        joined_(k.shared(DType::f32, workgroup_size * share_.run)) {
    for (int i = 0; i < share_.steps * share_.run; ++i) {
      scale_sums_.push_back(k.variable(0.0));
      bias_sums_.push_back(k.variable(0.0));
    }
  }

  void run() const {
    const Index& rows = problem_.x.shape[0];
    const Index stride = problem_.scale_parts.shape[0] * share_.teams();
    const Index first = k_.workgroup_index() * share_.teams();
    k_.loop(
        ceil_div(rows - first, stride),
        [&](const Index& turn) { take_row(first + turn * stride + k_.local_index() / share_.team); },
        kernel::LoopHint::isolated);
    store_sums(problem_.scale_parts, scale_sums_);
    store_sums(problem_.bias_parts, bias_sums_);
  }

 private:
  Index first_column(int element) const {
    return (element / share_.run * share_.team + k_.local_index() % share_.team) * share_.run;
  }
  Index column_of(int element) const { return first_column(element) + element % share_.run; }
  Condition has_column(int element) const { return first_column(element) < columns_; }

  Value mean_of(const std::vector<Value>& own) const {
    const Value part = std::accumulate(own.begin() + 1, own.end(), own[0]);
    return reduce_across(k_, Reducer::sum, part, share_.team) * (1.0 / static_cast<double>(columns_));
  }

  void take_row(const Index& row) const {
    const Condition has_row = is_multiple(problem_.x.shape[0], share_.teams()) || row < problem_.x.shape[0];
    const Value inverse = problem_.inverse_deviation.load(k_, {row}, has_row);
    const Value centre = problem_.mean ? problem_.mean->load(k_, {row}, has_row) : 0.0;
    const int count = share_.steps * share_.run;
    std::vector<Value> standard;
    std::vector<Value> pulls;
    std::vector<Value> products;
    for (int i = 0; i < count; ++i) {
      const Condition exists = has_row && has_column(i);
      const Value cotangent = problem_.cotangent.load(k_, {row, column_of(i)}, exists);
      standard.push_back((problem_.x.load(k_, {row, column_of(i)}, exists) - centre) * inverse);
      pulls.push_back(cotangent * problem_.scale.load(k_, {column_of(i)}, has_column(i)));
      products.push_back(pulls[i] * standard[i]);
      scale_sums_[i].set(fma(cotangent, standard[i], scale_sums_[i].get()));
      bias_sums_[i].set(bias_sums_[i].get() + cotangent);
    }
    const Value along = mean_of(products);
    const Value shift = problem_.mean ? mean_of(pulls) : 0.0;
    for (int i = 0; i < count; ++i) {
      problem_.gradient.store(k_, {row, column_of(i)}, (fma(standard[i], -along, pulls[i]) - shift) * inverse,
                              has_row && has_column(i));
    }
    // A wide team's next row goes through the same shared memory.
    if (share_.team > k_.subgroup_width()) k_.barrier();
  }

  /// Adds up those of the workgroup's teams.
  void store_sums(const Output& parts, const std::vector<Variable>& sums) const {
    const Index me = k_.local_index();
    const int width = share_.team * share_.run;
    for (int step = 0; parts.wanted && step < share_.steps; ++step) {
      k_.barrier();
      for (int i = 0; i < share_.run; ++i) joined_.store(me * share_.run + i, sums[step * share_.run + i].get());
      k_.barrier();
      for (int done = 0; done < width; done += workgroup_size) {
        const Index column = step * width + done + me;
        k_.when(done + me < width && column < columns_, [&] {
          const Variable total = k_.variable(0.0);
          k_.loop(share_.teams(),
                  [&](const Index& team) { total.set(total.get() + joined_.load(team * width + done + me)); });
          parts.store(k_, {k_.workgroup_index(), column}, total.get(), true);
        });
      }
    }
  }

  const Builder& k_;
  const NormGradientProblem& problem_;
  int64_t columns_;
  RowShare share_;
  Buffer joined_;
  std::vector<Variable> scale_sums_;
  std::vector<Variable> bias_sums_;
};

}  // namespace

std::optional<int64_t> norm_gradient_parts(int64_t rows, int64_t columns, const Capabilities& capabilities) {
  constexpr int buffers_with_an_epilogue = 12;
  if (capabilities.simd_loops || capabilities.max_workgroup_size < workgroup_size ||
      capabilities.max_buffers < buffers_with_an_epilogue || rows == 0 || columns == 0 ||
      columns > workgroup_size * most_own_columns) {
    return std::nullopt;
  }
  const RowShare share(columns);
  return std::min<int64_t>(ceil_div(rows, share.teams()), capabilities.compute_units * share.resident_workgroups());
}

void norm_gradient(Recipe& recipe, const NormGradientProblem& problem) {
  recipe.kernel("norm_gradient",
                {.workgroups = problem.scale_parts.shape[0],
                 .workgroup_size = workgroup_size,
                 .resident_workgroups = RowShare(sym::constant_of(problem.x.shape[1])).resident_workgroups()},
                [&](const Builder& k) { NormKernel(k, problem).run(); });
}

}  // namespace treadle::kernels
