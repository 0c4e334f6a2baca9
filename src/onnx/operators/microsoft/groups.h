#pragma once

#include "onnx/registry.h"

// The operators of com.microsoft, which ONNX Runtime's optimiser and quantiser write.
namespace treadle::onnx {

void add_fused_attention(Registry& registry);
void add_fused_layers(Registry& registry);
void add_group_query_attention(Registry& registry);
void add_linear_quantized(Registry& registry);
void add_quantized_weights(Registry& registry);

}  // namespace treadle::onnx
