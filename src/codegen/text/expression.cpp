#include "codegen/text/expression.h"

#include "base/format.h"

namespace treadle::codegen {

Expression call(std::string_view function, std::span<const Expression> arguments) {
  std::vector<std::string_view> texts;
  for (const Expression& argument : arguments) texts.push_back(argument.text);
  return {formatted("{}({})", function, join(texts))};
}

Expression infix(const Expression& a, std::string_view symbol, const Expression& b) {
  return {formatted("{} {} {}", a.operand(), symbol, b.operand()), true};
}

Expression prefix(std::string_view symbol, const Expression& a) { return {std::string(symbol) + a.operand(), true}; }

}  // namespace treadle::codegen
