#pragma once

#include "codegen/text/expression.h"
#include "ir/kernel.h"

namespace treadle::codegen::cxx {

/// A float of under 32 bits is held as its bits, and a vector as a `Vector<T, N>`. Not for fragments.
std::string type_name(const ir::Type& type);

Expression literal(const Scalar& value);

/// An arithmetic operation, a conversion, `vector` or `extract`.
Expression spell(const ir::Kernel& kernel, const ir::Instruction& instruction, std::span<const Expression> operands);

}  // namespace treadle::codegen::cxx
