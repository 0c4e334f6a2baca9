#pragma once

#include <functional>

#include "kernels/number.h"
#include "ops/parts.h"

namespace treadle::kernels {
class Recipe;
}

namespace treadle::ops {

struct PartsType {
  DType dtype;  ///< Of a part.
  Shape shape;
  bool is_complex = false;
};

inline PartsType type_like(const Parts& x, Shape shape) {
  return {x.real.dtype(), std::move(shape), static_cast<bool>(x.imaginary)};
}

using NumberInputs = std::span<const kernels::NumberInput>;
using NumberOutputs = std::span<const kernels::NumberOutput>;

/// Calls a kernel family on tensors that may be complex. Pointwise work fuses into its result if that is one real one.
std::vector<Parts> call_family(std::string_view name, const std::vector<Parts>& inputs,
                               const std::vector<PartsType>& results,
                               std::function<void(kernels::Recipe&, NumberInputs, NumberOutputs)> schedule);

}  // namespace treadle::ops
