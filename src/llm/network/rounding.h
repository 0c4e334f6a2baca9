#pragma once

#include "ops/quantized.h"
#include "treadle/language_model.h"

namespace treadle::llm {

/// The transpose of `matrix`, which is [outputs, inputs], as codes that stand for numbers of its type.
ops::Quantized rounded_transpose(const ops::Value& matrix, Quantization quantization);

}  // namespace treadle::llm
