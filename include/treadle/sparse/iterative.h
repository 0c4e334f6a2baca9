#pragma once

#include "treadle/linalg.h"
#include "treadle/sparse/matrix.h"

namespace treadle::sparse {

/// A linear map of vectors. A solver may call it a few times more than it has iterations.
using Operator = std::function<Tensor(const Tensor&)>;

/// Preconditioners, which apply an approximate inverse. They throw `LinAlgError` for a zero pivot, and `ic0`, which
/// reads the lower triangle of a Hermitian matrix, for a negative one too.
TREADLE_API Operator jacobi(const Matrix& a);
TREADLE_API Operator ilu0(const Matrix& a);
TREADLE_API Operator ic0(const Matrix& a);

struct SolverOptions {
  /// The goal for the norm of b - a x is the larger of `rtol` times that of `b`, and `atol`.
  double rtol = 1e-5;
  double atol = 0;
  std::optional<int64_t> max_iterations = std::nullopt;  ///< By default, ten for each unknown.
  std::optional<Tensor> start = std::nullopt;
  Operator preconditioner = nullptr;
  int64_t restart = 20;  ///< The iterations in a cycle of GMRES.

  /// Hears of every iteration, some at a time.
  std::function<void(int64_t iteration, double residual)> on_residual = nullptr;
  /// With this, the host waits for each iteration.
  std::function<void(const Tensor& x)> on_iterate = nullptr;
};

enum class Outcome : uint8_t {
  converged,
  rounding_limit,   ///< The method's own residual reached the goal, and rounding keeps the true one above it.
  iteration_limit,  ///< `x` is the last iterate.
  breakdown,        ///< The method can get no further, or met NaN.
};

struct Solution {
  Tensor x;
  Outcome outcome;
  double residual;              ///< The norm of b - a x, computed afresh.
  std::vector<double> history;  ///< The method's own figure for it, at the start and after each iteration.
};

/// Conjugate gradients need a Hermitian positive definite operator and preconditioner.
TREADLE_API Solution cg(const Operator& a, const Tensor& b, const SolverOptions& options = {});
TREADLE_API Solution bicgstab(const Operator& a, const Tensor& b, const SolverOptions& options = {});
TREADLE_API Solution gmres(const Operator& a, const Tensor& b, const SolverOptions& options = {});

enum class Wanted : uint8_t { largest_magnitude, smallest_magnitude, largest, smallest };

struct LanczosOptions {
  int64_t count = 6;
  Wanted wanted = Wanted::largest_magnitude;
  double tolerance = 0;  ///< For each residual, relative to its eigenvalue. At 0, as far as rounding allows.
  std::optional<int64_t> basis_size = std::nullopt;    ///< By default twice the count and one, and at least 20.
  std::optional<int64_t> max_restarts = std::nullopt;  ///< By default, ten for each row.
};

/// A few eigenpairs of a Hermitian operator, in ascending order, by Lanczos's method from the vector `start`. Throws
/// `LinAlgError` unless they converge. Like any method with one starting vector, it may miss copies of a repeated
/// value.
TREADLE_API linalg::Eigen eigsh(const Operator& a, const Tensor& start, const LanczosOptions& options = {});
/// From a random vector that is the same in every call.
TREADLE_API linalg::Eigen eigsh(const Matrix& a, const LanczosOptions& options = {});

}  // namespace treadle::sparse
