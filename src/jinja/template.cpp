#include "jinja/template.h"

#include "base/error.h"
#include "jinja/builtins/builtins.h"
#include "jinja/operators.h"
#include "jinja/statement_parser.h"

namespace treadle::jinja {

Template::Template(std::string_view source, const std::string& name, const Options& options)
    : Template(source, [name](int line) { return formatted("{}:{}", name, line); }, options) {}

Template::Template(std::string_view source, Locator locate, const Options& options)
    : locate_(std::move(locate)), dialect_(options.dialect) {
  int line = 1;
  try {
    const std::vector<Token> tokens = tokenize_template(source, options, line);
    for (const Token& token : tokens) {
      if (token.kind == Token::Kind::name) words_.insert(token.text);
    }
    ExpressionParser parser(tokens, dialect_, line);
    body_ = parse_statements(parser);
  } catch (Error& error) {
    error.add_context(locate_(line));
    throw;
  }
}

std::string Template::render(Object variables, const Limits& limits) const {
  Runtime runtime(limits);
  return render(runtime, {std::move(variables)}).text;
}

Rendering Template::render(Runtime& runtime, const Scope& scope) const {
  runtime.dialect = dialect_;
  Evaluator evaluator(runtime, scope);
  try {
    return render_statements(evaluator, body_, {mentions("loop"), mentions("varargs") || mentions("kwargs")});
  } catch (Error& error) {
    error.add_context(locate_(evaluator.line));
    throw;
  }
}

Expression::Expression(std::string_view source, Dialect dialect) : dialect_(dialect) {
  int line = 1;
  const std::vector<Token> tokens = tokenize_expression(source, line);
  ExpressionParser parser(tokens, dialect, line);
  root_ = parser.expression();
  parser.expect(Token::Kind::end, "the end of the expression");
  collect_variables(root_, true);
}

void Expression::collect_variables(const Node& node, bool is_needed) {
  if (node.kind == Node::Kind::variable) {
    variables_.insert(node.value.string());
    if (is_needed && !global_functions().contains(node.value.string())) needed_variables_.insert(node.value.string());
  }
  const bool only_asks =
      node.kind == Node::Kind::test && (node.value.string() == "defined" || node.value.string() == "undefined");
  for (const Node& operand : node.operands) collect_variables(operand, !only_asks);
}

Value Expression::evaluate(Runtime& runtime, const Scope& scope) const {
  runtime.dialect = dialect_;
  Value value = Evaluator(runtime, scope).evaluate(root_);
  if (!runtime.is_javascript()) return value;
  runtime.spend(value.weight() / Value::item_weight);
  return retag_numbers(value);
}

}  // namespace treadle::jinja
