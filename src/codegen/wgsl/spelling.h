#pragma once

#include <span>
#include <string>

#include "ir/kernel.h"

namespace treadle::codegen::wgsl {

/// The text of a value.
struct Expression {
  std::string text;
  bool is_compound = false;  ///< It needs parentheses to be an operand.

  std::string operand() const { return is_compound ? "(" + text + ")" : text; }
};

/// A vector of over four elements is an array.
std::string type_name(const ir::Type& type);

Expression literal(const Scalar& value);

/// An arithmetic operation, a conversion, `vector` or `extract`.
Expression spell(const ir::Kernel& kernel, const ir::Instruction& instruction, std::span<const Expression> operands);

}  // namespace treadle::codegen::wgsl
