#pragma once

#include <functional>

#include "treadle/tensor.h"

// Reverse-mode gradients. A function that is differentiated is traced as a compiled one is: it may use and assign to
// any tensors, but it cannot read their elements. Gradients can be compiled, and differentiated again.
namespace treadle {

using TensorFunction = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;

struct Differentiated {
  std::vector<Tensor> values;     ///< What the function returned.
  std::vector<Tensor> gradients;  ///< One for each parameter, of its type and shape.
};

/// Calls `function`, and differentiates its first result, one real number, by tensors that it uses. Those are floats or
/// complex numbers on a device, and no views. A complex gradient holds the derivatives by the two parts.
TREADLE_API Differentiated value_and_grad(FunctionRef<std::vector<Tensor>()> function,
                                          const std::vector<Tensor>& parameters);

/// The gradient of a function of one tensor.
TREADLE_API std::function<Tensor(const Tensor&)> grad(std::function<Tensor(const Tensor&)> function);

/// `x`, as a constant to every differentiation.
TREADLE_API Tensor stop_gradient(const Tensor& x);

/// Calls `function`. A backward pass keeps only the tensors that it uses, and computes the rest again.
TREADLE_API std::vector<Tensor> recompute(FunctionRef<std::vector<Tensor>()> function);

/// Gives a gradient for each argument, of its shape. Those of integers are ignored.
using GradientRule = std::function<std::vector<Tensor>(
    const std::vector<Tensor>& arguments, const std::vector<Tensor>& results, const std::vector<Tensor>& cotangents)>;

/// `function`, with `rule` in the place of its own gradient. All that it is differentiated by must be an argument.
TREADLE_API TensorFunction custom_gradient(TensorFunction function, GradientRule rule);

}  // namespace treadle
