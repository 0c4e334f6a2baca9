#pragma once

#include "codegen/text/expression.h"
#include "ir/kernel.h"

namespace treadle::codegen::wgsl {

/// A vector of over four elements is an array.
std::string type_name(const ir::Type& type);

Expression literal(const Scalar& value);

/// An arithmetic operation, a conversion, `vector` or `extract`.
Expression spell(const ir::Kernel& kernel, const ir::Instruction& instruction, std::span<const Expression> operands);

}  // namespace treadle::codegen::wgsl
