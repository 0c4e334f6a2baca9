#pragma once

#include "treadle/function_ref.h"
#include "treadle/sparse/iterative.h"

namespace treadle::sparse {

/// What a method is given: it solves a d = r, from d = 0, for an `r` of norm 1.
struct Cycle {
  Operator a;
  Operator preconditioner;  ///< It may be empty.
  Tensor r;
  int64_t most_steps;

  Tensor preconditioned(const Tensor& x) const { return preconditioner ? preconditioner(x) : x; }
};

/// The host queues steps without waiting to hear whether they are needed.
class Method {
 public:
  Method() = default;
  Method(const Method&) = delete;
  Method& operator=(const Method&) = delete;
  virtual ~Method() = default;

  /// Gives the norm of the new residual. The step must leave the correction alone unless that is finite and
  /// `is_needed`.
  virtual Tensor step(int64_t number, const Tensor& is_needed) = 0;
  /// Queues the step, together with `others`.
  virtual void queue(std::vector<Tensor> others) = 0;
  /// After so many steps that were needed.
  virtual Tensor correction(int64_t steps) const = 0;
};

/// Starts the method afresh from the true residual whenever it ends, breaks down or has taken `longest_cycle` steps.
Solution iterate(std::string_view name, const Operator& a, const Tensor& b, const SolverOptions& options,
                 int64_t longest_cycle, FunctionRef<std::unique_ptr<Method>(const Cycle&)> start);

/// `apply`, with its results checked, and brought to the type and the device of its argument.
Operator checked(std::string_view name, const Operator& apply);

/// The sum of conj(a) b, in a form that fuses with the work on them.
Tensor inner(const Tensor& a, const Tensor& b);
inline Tensor length(const Tensor& x) { return sqrt(real(inner(x, x))); }

}  // namespace treadle::sparse
