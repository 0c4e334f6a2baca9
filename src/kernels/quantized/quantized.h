#pragma once

#include "kernels/gemm/gemm.h"

namespace treadle::kernels {

/// c[b, m, n] is the sum over k of a[b, m, k] times a weight of matrix i = picks[b], which stays a code in memory. It
/// is scales[i, n, k / block] times either table[codes[i, n, k]] or codes[i, n, k] - zeros[i, n, k / block]. Only b and
/// m may vary, and no size is 0.
struct QuantizedProblem {
  Input a;
  Input codes;  ///< Unsigned.
  Input scales;
  std::optional<Input> zeros;  ///< float32, or codes. Without them or a table, each is 2^(bits - 1).
  std::optional<Input> table;
  int bits = 4;
  int block = 32;  ///< A multiple of the codes in 32 bits.
  Output c;
  bool tf32 = false;
  std::optional<Input> picks;  ///< Without them, there is one matrix.

  gemm::Sizes sizes() const { return {a.shape[0], a.shape[1], codes.shape[1], codes.shape[2], a.dtype, tf32}; }
  Index matrix_for(const Builder& k, const Index& batch) const;
  gemm::Store store() const;
};

void quantized_matmul(Recipe& recipe, const QuantizedProblem& problem);

extern const Variant<QuantizedProblem> simd_quantized;
extern const Variant<QuantizedProblem> stream_quantized;
extern const Variant<QuantizedProblem> terms_quantized;
extern const Variant<QuantizedProblem> mma_quantized;
extern const Variant<QuantizedProblem> plain_quantized;

}  // namespace treadle::kernels
