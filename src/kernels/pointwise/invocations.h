#pragma once

#include "kernels/recipe.h"

namespace treadle::kernels {

/// Adds a kernel with an invocation for each position in `shape`, in row-major order: for bodies too long to repeat.
void for_each_invocation(Recipe& recipe, std::string_view name, const Shape& shape,
                         FunctionRef<void(const Builder&, const Coordinates&)> body);

}  // namespace treadle::kernels
