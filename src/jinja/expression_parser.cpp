#include "jinja/expression_parser.h"

#include "base/error.h"
#include "jinja/strings.h"

namespace treadle::jinja {
namespace {

constexpr int max_syntax_depth = 200;

/// From the loosest.
enum Level : uint8_t { disjunction, conjunction, comparison, sum, concatenation, product, exponentiation };

struct Spelling {
  std::string_view text;
  Operator meaning;
  int level;
};

constexpr Spelling spellings[] = {
    {"or", Operator::logical_or, disjunction},
    {"and", Operator::logical_and, conjunction},
    {"==", Operator::equal, comparison},
    {"!=", Operator::unequal, comparison},
    {"<", Operator::less, comparison},
    {"<=", Operator::less_or_equal, comparison},
    {">", Operator::greater, comparison},
    {">=", Operator::greater_or_equal, comparison},
    {"in", Operator::in, comparison},
    {"+", Operator::add, sum},
    {"-", Operator::subtract, sum},
    {"~", Operator::concatenate, concatenation},
    {"*", Operator::multiply, product},
    {"/", Operator::divide, product},
    {"//", Operator::floor_divide, product},
    {"%", Operator::remainder, product},
    {"**", Operator::power, exponentiation},
};

bool is_keyword(std::string_view name) {
  return name == "and" || name == "or" || name == "not" || name == "if" || name == "else" || name == "in" ||
         name == "is";
}

}  // namespace

ExpressionParser::ExpressionParser(std::span<const Token> tokens, Dialect dialect, int& line)
    : tokens_(tokens), dialect_(dialect), line_(line) {
  line_ = peek().line;
}

void ExpressionParser::Nesting::deepen() {
  require(++depth_ <= max_syntax_depth, "expressions and statements nest more than {} deep", max_syntax_depth);
}

const Token& ExpressionParser::next() {
  const Token& token = peek();
  ++position_;
  line_ = peek().line;
  return token;
}

bool ExpressionParser::sees(std::string_view text, size_t ahead) const {
  const Token& token = peek(ahead);
  return (token.kind == Token::Kind::name || token.kind == Token::Kind::symbol) && token.text == text;
}

bool ExpressionParser::accept(std::string_view text) {
  if (!sees(text)) return false;
  next();
  return true;
}

void ExpressionParser::expect(std::string_view text) {
  if (!accept(text)) refuse(formatted("'{}'", text));
}

const Token& ExpressionParser::expect(Token::Kind kind, std::string_view what) {
  if (peek().kind != kind) refuse(what);
  return next();
}

void ExpressionParser::refuse(std::string_view expected) const {
  const bool is_described = peek().kind == Token::Kind::end || peek().kind == Token::Kind::literal;
  fail(is_described ? "expected {}, got {}" : "expected {}, got '{}'", expected, excerpt(peek().text));
}

Node ExpressionParser::around(Node::Kind kind, Node operand, Value value) const {
  Node node = make(kind, std::move(value));
  node.operands.push_back(std::move(operand));
  return node;
}

Node ExpressionParser::expression() {
  Nesting nesting(*this);
  Node node = unconditional();
  while (accept("if")) {
    node = around(Node::Kind::conditional, std::move(node));
    node.operands.push_back(unconditional());
    if (accept("else")) node.operands.push_back(expression());
    nesting.deepen();
  }
  return node;
}

Node ExpressionParser::unconditional() { return binary(disjunction); }

Node ExpressionParser::expressions() {
  Node first = expression();
  if (!sees(",")) return first;
  Node tuple = around(Node::Kind::tuple, std::move(first));
  while (accept(",") && peek().kind != Token::Kind::close && !sees(")")) tuple.operands.push_back(expression());
  return tuple;
}

std::optional<Operator> ExpressionParser::accept_operator(int level) {
  if (level == comparison && sees("not") && sees("in", 1)) {
    position_ += 2;
    return Operator::not_in;
  }
  for (const Spelling& spelling : spellings) {
    const bool is_looser = spelling.level == concatenation && dialect_ == Dialect::javascript;
    if ((is_looser ? sum : spelling.level) == level && accept(spelling.text)) return spelling.meaning;
  }
  return std::nullopt;
}

Node ExpressionParser::binary(int level) {
  if (level > exponentiation) return unary();
  if (level == comparison && accept("not")) {
    const Nesting nesting(*this);
    return around(Node::Kind::logical_not, binary(comparison));
  }
  Node node = binary(level + 1);
  std::optional<Operator> found = accept_operator(level);
  if (!found) return node;
  node = around(level == comparison && dialect_ == Dialect::python ? Node::Kind::chain : Node::Kind::fold,
                std::move(node));
  for (; found; found = accept_operator(level)) {
    node.operators.push_back(*found);
    node.operands.push_back(binary(level + 1));
  }
  return node;
}

Node ExpressionParser::unary() {
  Node node = signed_operand();
  if (!sees("|") && !sees("is")) return node;
  for (Nesting nesting(*this);; nesting.deepen()) {
    if (accept("|")) {
      node = filter(std::move(node));
    } else if (accept("is")) {
      node = test(std::move(node));
    } else {
      return node;
    }
  }
}

Node ExpressionParser::signed_operand() {
  if (!sees("-") && !sees("+")) return postfix(primary());
  const Nesting nesting(*this);
  return next().text == "-" ? around(Node::Kind::negate, signed_operand()) : signed_operand();
}

Node ExpressionParser::postfix(Node subject) {
  for (Nesting nesting(*this);; nesting.deepen()) {
    if (sees("(")) {
      subject = around(Node::Kind::call, std::move(subject));
      add_arguments(subject);
    } else if (accept("[")) {
      subject = subscript(std::move(subject));
    } else if (!accept(".")) {
      return subject;
    } else if (peek().value.is_integer()) {
      subject = around(Node::Kind::item, std::move(subject));
      subject.operands.push_back(primary());
    } else {
      subject = around(Node::Kind::attribute, std::move(subject));
      subject.value = expect(Token::Kind::name, "a name after '.'").text;
    }
  }
}

Node ExpressionParser::subscript(Node subject) {
  Node node = around(Node::Kind::item, std::move(subject));
  node.operands.push_back(sees(":") ? make(Node::Kind::literal, nullptr) : expression());
  while (node.operands.size() < 4 && accept(":")) {
    node.kind = Node::Kind::slice;
    node.operands.push_back(sees(":") || sees("]") ? make(Node::Kind::literal, nullptr) : expression());
  }
  if (node.kind == Node::Kind::slice) node.operands.resize(4, make(Node::Kind::literal, nullptr));
  expect("]");
  return node;
}

Node ExpressionParser::primary() {
  if (accept("[")) return collection(Node::Kind::list, "]");
  if (accept("{")) return collection(Node::Kind::object, "}");
  if (accept("(")) {
    Node inner = sees(")") ? make(Node::Kind::tuple) : expressions();
    expect(")");
    return inner;
  }
  Node node = make(Node::Kind::literal);
  if (peek().value.is_string()) {
    std::string content;
    while (peek().value.is_string()) content += next().value.string();
    node.value = std::move(content);
  } else if (peek().kind == Token::Kind::literal) {
    node.value = next().value;
  } else if (sees("true") || sees("True") || sees("false") || sees("False")) {
    node.value = next().text.size() == 4;
  } else if (accept("none") || accept("None")) {
    node.value = nullptr;
  } else {
    if (is_keyword(peek().text)) refuse("an expression");
    node.kind = Node::Kind::variable;
    node.value = expect(Token::Kind::name, "an expression").text;
  }
  return node;
}

Node ExpressionParser::collection(Node::Kind kind, std::string_view closing) {
  Node node = make(kind);
  while (!sees(closing)) {
    node.operands.push_back(expression());
    if (kind == Node::Kind::object) {
      expect(":");
      node.operands.push_back(expression());
    }
    if (!accept(",")) break;
  }
  expect(closing);
  return node;
}

void ExpressionParser::add_arguments(Node& call) {
  expect("(");
  while (!sees(")")) {
    if (peek().kind == Token::Kind::name && sees("=", 1)) {
      call.keywords.emplace_back(next().text);
      next();
    } else if (sees("*") || sees("**")) {
      call.keywords.emplace_back(next().text);
    } else {
      require(call.keywords.empty(), "a positional argument follows a named one");
    }
    call.operands.push_back(expression());
    if (!accept(",")) break;
  }
  expect(")");
}

Node ExpressionParser::filter(Node subject) {
  Node node = around(Node::Kind::filter, std::move(subject));
  node.value = expect(Token::Kind::name, "a filter's name").text;
  if (sees("(")) add_arguments(node);
  return node;
}

Node ExpressionParser::test(Node subject) {
  const bool is_negated = accept("not");
  Node node = around(Node::Kind::test, std::move(subject));
  node.value = expect(Token::Kind::name, "a test's name").text;
  if (sees("(")) {
    add_arguments(node);
  } else if (peek().kind == Token::Kind::literal || sees("[") ||
             (peek().kind == Token::Kind::name && !is_keyword(peek().text))) {
    node.operands.push_back(postfix(primary()));
  }
  if (is_negated) return around(Node::Kind::logical_not, std::move(node));
  return node;
}

Node ExpressionParser::target() {
  Node first = single_target();
  if (!sees(",")) return first;
  Node tuple = around(Node::Kind::tuple, std::move(first));
  while (accept(",") && !sees(")") && !sees("in") && !sees("=")) tuple.operands.push_back(single_target());
  return tuple;
}

Node ExpressionParser::single_target() {
  const Nesting nesting(*this);
  if (accept("(")) {
    Node inner = target();
    expect(")");
    return inner;
  }
  Node name = make(Node::Kind::variable, expect(Token::Kind::name, "a name to assign to").text);
  if (!accept(".")) return name;
  return around(Node::Kind::attribute, std::move(name), expect(Token::Kind::name, "a name after '.'").text);
}

}  // namespace treadle::jinja
