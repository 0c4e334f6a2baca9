#pragma once

#include "array/operands.h"
#include "treadle/nn/functions.h"

namespace treadle::nn {

/// The type that a product of these is taken in, which an `Autocast` may lower.
DType product_type(const Tensor& x, const Tensor& weight);

/// A size for each spatial axis of `x`.
std::vector<int64_t> for_each_axis(const PerAxis& given, const Tensor& x, std::string_view what);

/// Throws if it is missing.
const Tensor& weight_named(const NamedTensors& weights, const std::string& name);
OptionalTensor bias_named(const NamedTensors& weights, const std::string& name);

/// What PyTorch's names of a recurrent layer's weights end in.
std::string layer_suffix(int64_t layer, int64_t direction);
int64_t gates_of(Cell cell);

}  // namespace treadle::nn
