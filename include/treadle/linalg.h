#pragma once

#include "treadle/blas.h"
#include "treadle/error.h"

namespace treadle {

/// A matrix is singular, is not positive definite or has the wrong shape, or an iteration on it did not converge.
class TREADLE_API LinAlgError : public InvalidArgument {
  using InvalidArgument::InvalidArgument;
};

}  // namespace treadle

/// Dense linear algebra, under NumPy's and SciPy's names. Leading axes are a batch, and broadcast. Work is done in
/// float32, float64 or their complex types: narrower floats become float32, and integers the device's `default_float`.
///
/// A function that can throw `LinAlgError` for the elements it is given waits for the device. Inside a compiled
/// function it cannot, and its results then hold infinities or NaN instead.
namespace treadle::linalg {

using blas::Diagonal;
using blas::Op;
using blas::Triangle;

// Factorisations

/// As LAPACK's: L without its unit diagonal and U share a matrix, and row `i` was swapped with row `pivots[i]`.
struct Lu {
  Tensor factors;
  Tensor pivots;
};
/// With partial pivoting, of any shape. It does not wait, and a singular matrix leaves a zero on the diagonal.
TREADLE_API Lu lu_factor(const Tensor& a);
/// The rows of the matrix in the order in which they make L U.
TREADLE_API Tensor row_order(const Lu& lu);

/// The factor in `triangle`, from that triangle of a Hermitian matrix. Throws unless that is positive definite.
TREADLE_API Tensor cholesky(const Tensor& a, Triangle triangle = Triangle::lower);

/// Whether unitary factors are square, or have only as many columns as the shorter side of the matrix.
enum class Factors : uint8_t { reduced, complete };

/// `q` is not computed if it is dropped before `r` is read.
struct Qr {
  Tensor q;
  Tensor r;
};
TREADLE_API Qr qr(const Tensor& a, Factors factors = Factors::reduced);

// Spectra. These throw for elements that are not finite. Only matrices small enough for one kernel can be compiled.

/// Of the Hermitian matrix that one triangle stands for, in ascending order. The vectors are columns.
struct Eigen {
  Tensor values;
  Tensor vectors;
};
TREADLE_API Eigen eigh(const Tensor& a, Triangle triangle = Triangle::lower);
TREADLE_API Tensor eigvalsh(const Tensor& a, Triangle triangle = Triangle::lower);

/// a = u diag(s) vh, with `s` descending.
struct Svd {
  Tensor u;
  Tensor s;
  Tensor vh;
};
TREADLE_API Svd svd(const Tensor& a, Factors factors = Factors::complete);
TREADLE_API Tensor svdvals(const Tensor& a);

struct RandomizedOptions {
  int64_t oversamples = 10;
  int64_t iterations = 4;  ///< Each multiplies by a a^H, which sharpens a flat spectrum.
  uint64_t seed = 0;
};
/// The `rank` largest singular values and their vectors, approximately, from a random sample of the range.
TREADLE_API Svd randomized_svd(const Tensor& a, int64_t rank, const RandomizedOptions& options = {});

// Solvers. `b` is a vector if it has rank 1, and else a stack of matrices.

/// These throw for a matrix that is exactly singular.
TREADLE_API Tensor solve(const Tensor& a, const Tensor& b);
TREADLE_API Tensor inv(const Tensor& a);
TREADLE_API Tensor solve_triangular(const Tensor& a, const Tensor& b, Triangle triangle, Op op = Op::none,
                                    Diagonal diagonal = Diagonal::stored);
/// The diagonals beside the main one are an element shorter.
TREADLE_API Tensor solve_tridiagonal(const Tensor& below, const Tensor& diagonal, const Tensor& above, const Tensor& b);

/// These do not wait.
TREADLE_API Tensor lu_solve(const Lu& lu, const Tensor& b, Op op = Op::none);
TREADLE_API Tensor cho_solve(const Tensor& factor, const Tensor& b, Triangle triangle = Triangle::lower);

/// How the products of a factorisation in float32 treat their inputs. Only matrix units have tf32.
enum class FactorPrecision : uint8_t { f32, tf32 };
struct Refined {
  Tensor x;
  /// The corrections that it took. Nothing if they did not converge, and `x` comes from a factorisation in float64.
  std::optional<int> steps;
};
/// Solves to the accuracy of float64 from a factorisation in float32, by iterative refinement.
TREADLE_API Refined solve_refined(const Tensor& a, const Tensor& b, FactorPrecision precision = FactorPrecision::f32);

/// Singular values of at most `rtol` times the largest count as zero. By default it is epsilon times the longer side.
using Cutoff = std::optional<TensorLike>;

/// The shortest `x` of those that bring a x closest to b.
struct LeastSquares {
  Tensor x;
  Tensor squared_residuals;  ///< For each column of `b`.
  Tensor rank;
  Tensor singular_values;
};
TREADLE_API LeastSquares lstsq(const Tensor& a, const Tensor& b, const Cutoff& rtol = std::nullopt);
TREADLE_API Tensor pinv(const Tensor& a, const Cutoff& rtol = std::nullopt);
TREADLE_API Tensor matrix_rank(const Tensor& a, const Cutoff& rtol = std::nullopt);

// Measures

TREADLE_API Tensor det(const Tensor& a);
struct LogDeterminant {
  Tensor sign;
  Tensor log_magnitude;
};
TREADLE_API LogDeterminant slogdet(const Tensor& a);

/// Any order, infinite ones and 0 included. Nothing on the way overflows or underflows.
TREADLE_API Tensor vector_norm(const Tensor& x, double order = 2, const Axes& axes = {}, bool keepdims = false);

/// The `least` ones take the smallest singular value or sum where the others take the largest.
enum class Norm : uint8_t { frobenius, nuclear, two, least_two, one, least_one, infinity, least_infinity };
TREADLE_API Tensor matrix_norm(const Tensor& a, Norm norm = Norm::frobenius);

/// Infinite for a singular matrix.
TREADLE_API Tensor cond(const Tensor& a, Norm norm = Norm::two);
/// A lower bound on the condition number in the 1-norm, seldom below a third of it, from one LU factorisation.
TREADLE_API Tensor cond_estimate(const Tensor& a);

// Functions of matrices

TREADLE_API Tensor matrix_power(const Tensor& a, int64_t exponent);
/// It waits for the device, to learn how often to square.
TREADLE_API Tensor expm(const Tensor& a);

}  // namespace treadle::linalg
