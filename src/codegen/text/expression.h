#pragma once

#include <span>
#include <string>

// What the emitters of source text share.
namespace treadle::codegen {

/// The text of a value.
struct Expression {
  std::string text;
  bool is_compound = false;  ///< It needs parentheses to be an operand.

  std::string operand() const { return is_compound ? "(" + text + ")" : text; }
};

Expression call(std::string_view function, std::span<const Expression> arguments);
Expression infix(const Expression& a, std::string_view symbol, const Expression& b);
Expression prefix(std::string_view symbol, const Expression& a);

}  // namespace treadle::codegen
