#pragma once

#include "treadle/array/types.h"

/// The BLAS, with its arguments in the usual order. Sizes, increments and leading dimensions are those of the tensors,
/// which may be any views. Leading axes beyond a vector's or a matrix's own are a batch, and broadcast.
///
/// All arrays of a call have one real or complex float type. A scalar is a number or a tensor on the device. Results
/// are assigned to the last arrays, so on memory that the caller owns they are queued before the call returns. What the
/// BLAS does not reference may hold anything, NaN included: the other triangle, a unit diagonal, and `c` or `y` if beta
/// is 0.
namespace treadle::blas {

enum class Op : uint8_t { none, transpose, adjoint };
enum class Triangle : uint8_t { lower, upper };
enum class Side : uint8_t { left, right };
enum class Diagonal : uint8_t { stored, unit };
enum class Order : uint8_t { column_major, row_major };

/// `count` elements of `memory`, `increment` apart. As in the BLAS, a negative increment ends at `offset`.
TREADLE_API Tensor vector(const Tensor& memory, int64_t count, int64_t increment = 1, int64_t offset = 0);

struct MatrixLayout {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t leading = 0;  ///< From one column to the next; in row-major order, from one row to the next.
  Order order = Order::column_major;
  std::optional<int64_t> batch = std::nullopt;  ///< Adds a first axis.
  int64_t batch_stride = 0;
};
TREADLE_API Tensor matrix(const Tensor& memory, const MatrixLayout& layout, int64_t offset = 0);

/// The same over CUDA memory that the caller owns. For the caller's stream too, pass `on_cuda_stream(device, stream)`.
TREADLE_API Tensor vector(void* address, DType dtype, const Device& device, int64_t count, int64_t increment = 1);
TREADLE_API Tensor matrix(void* address, DType dtype, const Device& device, const MatrixLayout& layout);

// Level 1

TREADLE_API void copy(const Tensor& x, const Tensor& y);
TREADLE_API void swap(const Tensor& x, const Tensor& y);
TREADLE_API void scal(const TensorLike& alpha, const Tensor& x);
TREADLE_API void axpy(const TensorLike& alpha, const Tensor& x, const Tensor& y);

/// `dotc` conjugates `x`, and `dot` does not. `dsdot` adds the products of float32 in float64.
TREADLE_API Tensor dot(const Tensor& x, const Tensor& y);
TREADLE_API Tensor dotc(const Tensor& x, const Tensor& y);
TREADLE_API Tensor dsdot(const Tensor& x, const Tensor& y);
/// Nothing on the way overflows or underflows.
TREADLE_API Tensor nrm2(const Tensor& x);
/// These go by |real| + |imaginary|. Positions count from 0, and are -1 for an empty vector.
TREADLE_API Tensor asum(const Tensor& x);
TREADLE_API Tensor iamax(const Tensor& x);
TREADLE_API Tensor iamin(const Tensor& x);

/// x, y = c x + s y, c y - conj(s) x.
TREADLE_API void rot(const Tensor& x, const Tensor& y, const TensorLike& c, const TensorLike& s);
/// The rotation that takes (a, b) to (r, 0). `z` is the BLAS's compact form of a real one, and is `b` for a complex
/// one.
struct Rotation {
  Tensor r, z, c, s;
};
TREADLE_API Rotation rotg(const Tensor& a, const Tensor& b);

/// Modified rotations, of real vectors. The five parameters are the flag, h11, h21, h12 and h22.
TREADLE_API void rotm(const Tensor& x, const Tensor& y, const Tensor& parameters);
struct ModifiedRotation {
  Tensor d1, d2, x1, parameters;
};
TREADLE_API ModifiedRotation rotmg(const Tensor& d1, const Tensor& d2, const Tensor& x1, const Tensor& y1);

// Level 2

/// y = alpha op(a) x + beta y, where `a` is general, symmetric or Hermitian.
TREADLE_API void gemv(Op op, const TensorLike& alpha, const Tensor& a, const Tensor& x, const TensorLike& beta,
                      const Tensor& y);
TREADLE_API void symv(Triangle triangle, const TensorLike& alpha, const Tensor& a, const Tensor& x,
                      const TensorLike& beta, const Tensor& y);
TREADLE_API void hemv(Triangle triangle, const TensorLike& alpha, const Tensor& a, const Tensor& x,
                      const TensorLike& beta, const Tensor& y);

/// a += alpha x y^T, or for `gerc` alpha x y^H.
TREADLE_API void ger(const TensorLike& alpha, const Tensor& x, const Tensor& y, const Tensor& a);
TREADLE_API void gerc(const TensorLike& alpha, const Tensor& x, const Tensor& y, const Tensor& a);
/// The same in one triangle, with x for y, or with both orders of x and y.
TREADLE_API void syr(Triangle triangle, const TensorLike& alpha, const Tensor& x, const Tensor& a);
TREADLE_API void her(Triangle triangle, const TensorLike& alpha, const Tensor& x, const Tensor& a);
TREADLE_API void syr2(Triangle triangle, const TensorLike& alpha, const Tensor& x, const Tensor& y, const Tensor& a);
TREADLE_API void her2(Triangle triangle, const TensorLike& alpha, const Tensor& x, const Tensor& y, const Tensor& a);

/// x = op(a) x, and x = op(a)^-1 x.
TREADLE_API void trmv(Triangle triangle, Op op, Diagonal diagonal, const Tensor& a, const Tensor& x);
TREADLE_API void trsv(Triangle triangle, Op op, Diagonal diagonal, const Tensor& a, const Tensor& x);

// Level 3

/// c = alpha op(a) op(b) + beta c.
TREADLE_API void gemm(Op op_a, Op op_b, const TensorLike& alpha, const Tensor& a, const Tensor& b,
                      const TensorLike& beta, const Tensor& c);
/// A product for each triple of matrices, whose sizes may differ. None is written before all have been read.
TREADLE_API void gemm_grouped(Op op_a, Op op_b, const TensorLike& alpha, const std::vector<Tensor>& a,
                              const std::vector<Tensor>& b, const TensorLike& beta, const std::vector<Tensor>& c);

/// c = alpha a b + beta c, or on the right alpha b a + beta c.
TREADLE_API void symm(Side side, Triangle triangle, const TensorLike& alpha, const Tensor& a, const Tensor& b,
                      const TensorLike& beta, const Tensor& c);
TREADLE_API void hemm(Side side, Triangle triangle, const TensorLike& alpha, const Tensor& a, const Tensor& b,
                      const TensorLike& beta, const Tensor& c);

/// In one triangle, c = alpha op(a) op(a)^T + beta c; the `2k` forms add both orders of a and b.
TREADLE_API void syrk(Triangle triangle, Op op, const TensorLike& alpha, const Tensor& a, const TensorLike& beta,
                      const Tensor& c);
TREADLE_API void herk(Triangle triangle, Op op, const TensorLike& alpha, const Tensor& a, const TensorLike& beta,
                      const Tensor& c);
TREADLE_API void syr2k(Triangle triangle, Op op, const TensorLike& alpha, const Tensor& a, const Tensor& b,
                       const TensorLike& beta, const Tensor& c);
TREADLE_API void her2k(Triangle triangle, Op op, const TensorLike& alpha, const Tensor& a, const Tensor& b,
                       const TensorLike& beta, const Tensor& c);

/// b = alpha op(a) b, and b = alpha op(a)^-1 b; on the right, the factors change places.
TREADLE_API void trmm(Side side, Triangle triangle, Op op, Diagonal diagonal, const TensorLike& alpha, const Tensor& a,
                      const Tensor& b);
TREADLE_API void trsm(Side side, Triangle triangle, Op op, Diagonal diagonal, const TensorLike& alpha, const Tensor& a,
                      const Tensor& b);

}  // namespace treadle::blas
