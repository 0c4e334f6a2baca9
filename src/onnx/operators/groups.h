#pragma once

#include <array>

#include "onnx/operators/microsoft/groups.h"

// Each file of this folder adds one group of operators.
namespace treadle::onnx {

void add_activations(Registry& registry);
void add_arithmetic(Registry& registry);
void add_attention(Registry& registry);
void add_casts(Registry& registry);
void add_convolution(Registry& registry);
void add_creation(Registry& registry);
void add_detection(Registry& registry);
void add_einsum(Registry& registry);
void add_images(Registry& registry);
void add_indexing(Registry& registry);
void add_linear_attention(Registry& registry);
void add_ngrams(Registry& registry);
void add_normalization(Registry& registry);
void add_ordering(Registry& registry);
void add_pooling(Registry& registry);
void add_products(Registry& registry);
void add_quantization(Registry& registry);
void add_random(Registry& registry);
void add_recurrent(Registry& registry);
void add_reductions(Registry& registry);
void add_resize(Registry& registry);
void add_sampling(Registry& registry);
void add_sequences(Registry& registry);
void add_shapes(Registry& registry);
void add_signal(Registry& registry);
void add_slicing(Registry& registry);
void add_text(Registry& registry);
void add_training(Registry& registry);

// clang-format off
inline constexpr std::array operator_groups{
    add_activations,
    add_arithmetic,
    add_attention,
    add_casts,
    add_convolution,
    add_creation,
    add_detection,
    add_einsum,
    add_images,
    add_indexing,
    add_linear_attention,
    add_ngrams,
    add_normalization,
    add_ordering,
    add_pooling,
    add_products,
    add_quantization,
    add_random,
    add_recurrent,
    add_reductions,
    add_resize,
    add_sampling,
    add_sequences,
    add_shapes,
    add_signal,
    add_slicing,
    add_text,
    add_training,

    add_fused_attention,
    add_fused_layers,
    add_group_query_attention,
    add_linear_quantized,
    add_quantized_weights,
};
// clang-format on

}  // namespace treadle::onnx
