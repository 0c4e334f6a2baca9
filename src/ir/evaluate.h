#pragma once

#include <span>

#include "base/scalar.h"
#include "ir/op.h"

namespace treadle::ir {

/// What an arithmetic operation, `cast` or `bitcast` means, on operands that the verifier accepts.
Scalar evaluate(Op op, DType result, std::span<const Scalar> operands);

}  // namespace treadle::ir
