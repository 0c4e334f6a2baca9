#pragma once

#include "base/format.h"
#include "kernels/operand.h"

// The parts of a `runtime::ProblemKey`. Users' tuning files hold them: a change of spelling loses what they tuned.
namespace treadle::kernels {

/// Its type and its innermost axis, then `w` if it is a weight and `+` if work is fused into it: "f16/1w".
inline std::string key_part(const Input& input, bool tf32 = false) {
  return formatted("{}/{}{}{}", tf32 && input.dtype == DType::f32 ? "tf32" : short_name(input.dtype),
                   input.order.empty() ? 0 : input.order.back(), input.constant ? "w" : "", input.strided ? "" : "+");
}

inline std::string key_part(const Output& output) {
  return formatted("{}/{}{}", short_name(output.strided ? output.strided->memory.dtype : output.dtype),
                   output.order.empty() ? 0 : output.order.back(), output.has_epilogue ? "+" : "");
}

}  // namespace treadle::kernels
