#pragma once

#include <functional>

#include "codegen/text/expression.h"
#include "ir/kernel.h"

namespace treadle::codegen {

/// The statements of the entry point as they are written, and what each value of the kernel is called in them.
class Body {
 public:
  /// What stands before the name of a new value of that type, such as "let".
  using Declarer = std::function<std::string(const ir::Type&)>;

  Body(const ir::Kernel& kernel, Declarer declarer);

  const ir::Kernel& kernel() const { return kernel_; }
  const std::string& text() const { return text_; }

  /// Indents by the braces that the line starts or ends with.
  void line(std::string_view statement);

  const Expression& value(ir::Id id) const { return values_[id]; }
  const Expression& operand(ir::Id id, size_t position) const { return value(kernel_[id].operands[position]); }

  /// Gives the value a new name, for the caller to declare.
  const std::string& name(ir::Id id, std::string_view prefix = "v");
  /// Evaluates the expression here.
  void bind(ir::Id id, const Expression& expression);
  /// Writes the expression wherever the value is used.
  void alias(ir::Id id, Expression expression) { values_[id] = std::move(expression); }
  /// For a pure expression: `alias` if it is short and used once, in its own block; else `bind`.
  void define(ir::Id id, Expression expression);

 private:
  void count_uses(const ir::Block& block, std::vector<const ir::Block*>& homes);

  const ir::Kernel& kernel_;
  Declarer declarer_;
  std::vector<Expression> values_;
  std::vector<int> uses_;
  std::string text_;
  int depth_ = 1;
  int names_ = 0;
};

}  // namespace treadle::codegen
