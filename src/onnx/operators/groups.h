#pragma once

#include <array>

#include "onnx/registry.h"

// Each file of this folder adds one group of operators.
namespace treadle::onnx {

void add_activations(Registry& registry);
void add_arithmetic(Registry& registry);
void add_convolution(Registry& registry);
void add_creation(Registry& registry);
void add_normalization(Registry& registry);
void add_pooling(Registry& registry);
void add_products(Registry& registry);
void add_recurrent(Registry& registry);
void add_reductions(Registry& registry);
void add_sequences(Registry& registry);
void add_shapes(Registry& registry);
void add_slicing(Registry& registry);

// clang-format off
inline constexpr std::array operator_groups{
    add_activations,
    add_arithmetic,
    add_convolution,
    add_creation,
    add_normalization,
    add_pooling,
    add_products,
    add_recurrent,
    add_reductions,
    add_sequences,
    add_shapes,
    add_slicing,
};
// clang-format on

}  // namespace treadle::onnx
