#pragma once

#include <span>

#include "jinja/lexer.h"
#include "jinja/syntax.h"

namespace treadle::jinja {

/// A position in a list of tokens, and the grammar of expressions. It keeps `line` at the token that it looks at.
class ExpressionParser {
 public:
  ExpressionParser(std::span<const Token> tokens, Dialect dialect, int& line);

  /// One more level of nesting, for as long as it lives. Throws past a limit that keeps the stack small.
  class Nesting {
   public:
    explicit Nesting(ExpressionParser& parser) : depth_(parser.depth_), outer_(depth_) { deepen(); }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { depth_ = outer_; }
    void deepen();

   private:
    int& depth_;
    int outer_;
  };

  const Token& peek(size_t ahead = 0) const { return tokens_[std::min(position_ + ahead, tokens_.size() - 1)]; }
  const Token& next();
  /// Whether the token is that keyword or symbol.
  bool sees(std::string_view text, size_t ahead = 0) const;
  bool accept(std::string_view text);
  void expect(std::string_view text);
  const Token& expect(Token::Kind kind, std::string_view what);

  Node expression();
  /// Stops before an `if`.
  Node unconditional();
  /// Also takes `a, b` as a tuple.
  Node expressions();
  /// What can be assigned to: a name, its attribute, or a tuple of those.
  Node target();
  /// One filter on `subject`, from its name on.
  Node filter(Node subject);

  Node make(Node::Kind kind, Value value = {}) const { return {kind, line_, std::move(value)}; }

 private:
  Node around(Node::Kind kind, Node operand, Value value = {}) const;
  Node binary(int level);
  std::optional<Operator> accept_operator(int level);
  Node unary();
  Node signed_operand();
  Node postfix(Node subject);
  Node primary();
  Node subscript(Node subject);
  Node test(Node subject);
  Node collection(Node::Kind kind, std::string_view closing);
  void add_arguments(Node& call);
  Node single_target();
  [[noreturn]] void refuse(std::string_view expected) const;

  std::span<const Token> tokens_;
  Dialect dialect_;
  int& line_;
  size_t position_ = 0;
  int depth_ = 0;
};

}  // namespace treadle::jinja
