#pragma once

#include "kernels/matmul/row_product.h"
#include "kernels/quantized/quantized.h"

namespace treadle::kernels {

bool has_quantized_row_product(int bits, int64_t depth, int64_t n, int matrices, const Capabilities& capabilities);

/// Only the weights of `matrices` matter. They have no table, and their blocks are multiples of 32.
void row_product(Recipe& recipe, const RowProductProblem& problem, std::span<const QuantizedProblem> matrices);

}  // namespace treadle::kernels
