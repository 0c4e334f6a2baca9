#pragma once

#include "onnx/call.h"

namespace treadle::onnx {

/// The product of inputs 0 and 1, which reads the codes of those that were dequantised.
Value multiply_inputs(const Call& call, bool transpose_a = false, bool transpose_b = false);

/// Gemm.
Value general_product(Call& call);

}  // namespace treadle::onnx
