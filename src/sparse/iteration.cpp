#include "sparse/iteration.h"

#include <cmath>

#include "base/error.h"
#include "linalg/arguments.h"
#include "treadle/cancel.h"

namespace treadle::sparse {
namespace {

constexpr int64_t steps_between_looks = 16;

std::vector<double> read_reals(const Tensor& x) {
  if (x.dtype() == DType::f64) return x.to_vector<double>();
  const std::vector<float> narrow = x.to_vector<float>();
  return {narrow.begin(), narrow.end()};
}

double read_norm(const Tensor& x) { return read_reals(linalg::vector_norm(x))[0]; }

enum class Ending : uint8_t { ran_out, reached, broke_down };

class Solver {
 public:
  Solver(const SolverOptions& options, Tensor x) : options_(options), x_(std::move(x)) {}

  const Tensor& x() const { return x_; }
  std::vector<double>& history() { return history_; }
  int64_t iterations() const { return std::ssize(history_) - 1; }

  /// `scale` is the norm that the residual had, and `target` the share of it to reach.
  Ending run_cycle(Method& method, const Cycle& cycle, double scale, double target) {
    const int64_t before = iterations();
    const Ending ending = take_steps(method, cycle, scale, target);
    if (iterations() > before) x_ = x_ + method.correction(iterations() - before) * scale;
    eval(x_);
    return ending;
  }

 private:
  Ending take_steps(Method& method, const Cycle& cycle, double scale, double target) {
    const TensorOptions reals = linalg::real_options_of(cycle.r);
    if (reals.dtype == DType::f32) target = static_cast<float>(target);
    Tensor is_needed = full({}, true, {.device = reals.device});
    Tensor norms = zeros({steps_between_looks}, reals);
    eval({is_needed, norms});
    for (int64_t taken = 0; taken < cycle.most_steps;) {
      CancellationScope::check();
      const int64_t count = std::min(options_.on_iterate ? 1 : steps_between_looks, cycle.most_steps - taken);
      for (int64_t i = 0; i < count; ++i) {
        const Tensor norm = method.step(taken + i, is_needed);
        is_needed = is_needed & (norm > target) & isfinite(norm);
        norms = where(equal(arange(0, steps_between_looks, 1, {DType::i32, reals.device}), i), norm, norms);
        method.queue({is_needed, norms});
      }
      const std::vector<double> seen = read_reals(norms);
      for (int64_t i = 0; i < count; ++i) {
        if (!std::isfinite(seen[i])) return Ending::broke_down;
        ++taken;
        history_.push_back(seen[i] * scale);
        if (options_.on_residual) options_.on_residual(iterations(), history_.back());
        if (options_.on_iterate) options_.on_iterate(x_ + method.correction(taken) * scale);
        if (seen[i] <= target) return Ending::reached;
      }
    }
    return Ending::ran_out;
  }

  const SolverOptions& options_;
  Tensor x_;
  std::vector<double> history_;
};

/// Zeros, or the caller's start, in a type that holds the solution.
Tensor first_iterate(std::string_view name, const Operator& a, const Tensor& b, const std::optional<Tensor>& start) {
  require(!start || start->shape() == b.shape(), "{}: the start must have the shape {}", name, b.shape());
  // A matrix takes a host tensor to its own device.
  const Tensor product = linalg::as_floats(a(b));
  const TensorOptions options{result_type(product.dtype(), b.dtype()), b.device() ? b.device() : product.device()};
  return start ? copy(asarray(*start, options)) : zeros(b.shape(), options);
}

}  // namespace

Operator checked(std::string_view name, const Operator& apply) {
  if (!apply) return nullptr;
  return [name, apply](const Tensor& x) {
    const Tensor y = apply(copy(x));
    require(y.shape() == x.shape(), "{}: an operator gave the shape {} for a vector of shape {}", name, y.shape(),
            x.shape());
    return asarray(y, linalg::options_of(x));
  };
}

Tensor inner(const Tensor& a, const Tensor& b) { return sum(array::conjugated(a) * b); }

Solution iterate(std::string_view name, const Operator& given_a, const Tensor& given_b, const SolverOptions& options,
                 int64_t longest_cycle, FunctionRef<std::unique_ptr<Method>(const Cycle&)> start) {
  const int64_t most = options.max_iterations.value_or(10 * given_b.size());
  require(given_a && given_b.shape().size() == 1, "{}: expected an operator and a vector, got the shape {}", name,
          given_b.shape());
  require(options.rtol >= 0 && options.atol >= 0 && most >= 0, "{}: tolerances and limits must not be negative", name);
  require<Unsupported>(!is_tracing(), "{} waits for the device, so it cannot be compiled", name);
  const Operator a = checked(name, given_a);
  Solver solver(options, first_iterate(name, given_a, given_b, options.start));
  const Tensor b = asarray(given_b, linalg::options_of(solver.x()));
  const double size_of_b = read_norm(b);
  if (size_of_b == 0) return {zeros_like(b), Outcome::converged, 0, {0}};
  const double goal = std::max(options.rtol * size_of_b, options.atol);
  const double epsilon = linalg::epsilon_of(b);

  Ending ending = Ending::ran_out;
  for (double before = HUGE_VAL;;) {
    const Tensor r = b - a(solver.x());
    const double size = read_norm(r);
    if (solver.history().empty()) solver.history().push_back(size);
    const auto outcome = [&]() -> std::optional<Outcome> {
      if (!std::isfinite(size)) return Outcome::breakdown;
      if (size <= goal) return Outcome::converged;
      if (ending == Ending::broke_down && size >= before) return Outcome::breakdown;
      if (ending == Ending::reached && size > before / 2)
        return size <= std::sqrt(epsilon) * size_of_b ? Outcome::rounding_limit : Outcome::breakdown;
      return solver.iterations() < most ? std::nullopt : std::optional(Outcome::iteration_limit);
    }();
    if (outcome) return {solver.x(), *outcome, size, std::move(solver.history())};

    // After a false alarm, go far enough to see whether the true residual still follows.
    const double target = std::clamp(goal / size, epsilon * epsilon, ending == Ending::reached ? 0.25 : 1);
    const Cycle cycle{a, checked(name, options.preconditioner), r / size,
                      std::min(longest_cycle, most - solver.iterations())};
    eval(cycle.r);
    ending = solver.run_cycle(*start(cycle), cycle, size, target);
    before = size;
  }
}

}  // namespace treadle::sparse
