#pragma once

#include "kernels/recipe.h"

namespace treadle::kernels {

/// Adds a kernel that calls `element` once for each position in `shape`, going through memory in `order`.
/// `dtype` is the type that is written, which sets how many elements an invocation takes.
void for_each_element(Recipe& recipe, std::string_view name, const Shape& shape, const AxisOrder& order, DType dtype,
                      FunctionRef<void(const Builder&, const Coordinates&)> element);

/// A dense row-major tensor of `shape`, whose elements are `element(at)`: for packing operands. If it reads only
/// constants, the work is done once, at load.
Strided materialize(Recipe& recipe, DType dtype, const Shape& shape,
                    FunctionRef<Value(const Builder&, const Coordinates&)> element);

/// `input` in memory, laid out in `order`, with its innermost lines padded with zeros to a multiple of `multiple`.
/// That is a copy, unless the input is dense in just that way already.
Strided arranged(Recipe& recipe, const Input& input, const AxisOrder& order, int multiple = 1);

/// `input`, computed into memory first if loading it would compute something.
Input stored(Recipe& recipe, const Input& input);

}  // namespace treadle::kernels
