#pragma once

#include "kernels/gemm/gemm.h"

namespace treadle::kernels {

/// c[m, n] is the sum over k of a[m, k] times a weight that stays a code in memory. The weight is scales[n, k / block]
/// times either table[codes[n, k]] or codes[n, k] - zeros[n, k / block]. Only m may vary, and no size is 0.
struct QuantizedProblem {
  Input a;
  Input codes;  ///< Unsigned.
  Input scales;
  std::optional<Input> zeros;  ///< Without them or a table, each is 2^(bits - 1).
  std::optional<Input> table;
  int bits = 4;
  int block = 32;  ///< A multiple of the codes in 32 bits.
  Output c;
  bool tf32 = false;

  gemm::Sizes sizes() const { return {1, a.shape[0], codes.shape[0], codes.shape[1], a.dtype, tf32}; }
  gemm::Store store() const;
};

void quantized_matmul(Recipe& recipe, const QuantizedProblem& problem);

extern const Variant<QuantizedProblem> simd_quantized;
extern const Variant<QuantizedProblem> stream_quantized;
extern const Variant<QuantizedProblem> mma_quantized;
extern const Variant<QuantizedProblem> plain_quantized;

}  // namespace treadle::kernels
