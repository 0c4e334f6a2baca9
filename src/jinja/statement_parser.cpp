#include "jinja/statement_parser.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "jinja/strings.h"

namespace treadle::jinja {
namespace {

class StatementParser {
 public:
  explicit StatementParser(ExpressionParser& parser) : parser_(parser) {}

  /// Stops after the `{%` of a tag that starts with one of `endings`.
  Body body(std::initializer_list<std::string_view> endings) {
    const ExpressionParser::Nesting nesting(parser_);
    const int first_line = parser_.peek().line;
    Body statements;
    while (parser_.peek().kind != Token::Kind::end) {
      const Token& token = parser_.next();
      if (token.kind == Token::Kind::open_statement &&
          std::ranges::any_of(endings, [&](std::string_view word) { return parser_.sees(word); }))
        return statements;
      Statement& statement = statements.emplace_back(Statement{.line = token.line});
      if (token.kind == Token::Kind::text) {
        statement.text = token.text;
        continue;
      }
      if (token.kind == Token::Kind::open_print) {
        statement.kind = Kind::print;
        statement.expressions.push_back(parser_.expressions());
      } else {
        tag(statement);
      }
      close();
    }
    if (endings.size() > 0)
      fail("'{}' is missing, for a block that began {} lines earlier", *(endings.end() - 1),
           parser_.peek().line - first_line);
    return statements;
  }

 private:
  using Kind = Statement::Kind;

  void close() { parser_.expect(Token::Kind::close, "the end of the tag"); }

  /// Ends the tag, reads a body, and gives the word that ended it.
  std::string block(Statement& statement, std::initializer_list<std::string_view> endings) {
    close();
    statement.bodies.push_back(body(endings));
    return parser_.next().text;
  }

  /// A block that is rendered on its own, so that `break` cannot leave it.
  void sealed_block(Statement& statement, std::string_view ending) {
    const bool was_in_loop = std::exchange(in_loop_, false);
    block(statement, {ending});
    in_loop_ = was_in_loop;
  }

  void tag(Statement& statement) {
    const std::string& word = parser_.expect(Token::Kind::name, "a statement").text;
    if (word == "if") return branch(statement);
    if (word == "for") return loop(statement);
    if (word == "set") return assignment(statement);
    if (word == "macro") return macro(statement);
    if (word == "call") return call(statement);
    if (word == "with") return scope(statement, "endwith");
    // transformers marks the assistant's text with it.
    if (word == "generation") return scope(statement, "endgeneration");
    if (word == "filter") {
      statement.kind = Kind::print;
      statement.expressions.push_back(filters(parser_.filter(parser_.make(Node::Kind::captured))));
      return sealed_block(statement, "endfilter");
    }
    require(word == "break" || word == "continue", "unexpected statement '{}'", excerpt(word));
    require(in_loop_, "'{}' is outside of a loop", word);
    statement.kind = word == "break" ? Kind::leave_loop : Kind::next_round;
  }

  void branch(Statement& statement) {
    statement.kind = Kind::branch;
    std::string ending = "elif";
    while (ending == "elif") {
      statement.expressions.push_back(parser_.expressions());
      ending = block(statement, {"elif", "else", "endif"});
    }
    if (ending == "else") block(statement, {"endif"});
  }

  void loop(Statement& statement) {
    statement.kind = Kind::loop;
    statement.expressions.push_back(parser_.target());
    parser_.expect("in");
    statement.expressions.push_back(parser_.unconditional());
    if (parser_.accept("if")) statement.expressions.push_back(parser_.expression());
    const bool was_in_loop = std::exchange(in_loop_, true);
    const std::string ending = block(statement, {"else", "endfor"});
    in_loop_ = was_in_loop;
    if (ending == "else") block(statement, {"endfor"});
  }

  void assignment(Statement& statement) {
    statement.kind = Kind::assign;
    statement.expressions.push_back(parser_.target());
    if (parser_.accept("=")) return statement.expressions.push_back(parser_.expressions());
    statement.expressions.push_back(filters(parser_.make(Node::Kind::captured)));
    sealed_block(statement, "endset");
  }

  void scope(Statement& statement, std::string_view ending) {
    statement.kind = Kind::scope;
    while (parser_.peek().kind != Token::Kind::close) {
      if (!statement.expressions.empty()) parser_.expect(",");
      statement.expressions.push_back(parser_.target());
      parser_.expect("=");
      statement.expressions.push_back(parser_.expression());
    }
    block(statement, {ending});
  }

  void macro(Statement& statement) {
    statement.kind = Kind::macro;
    statement.text = parser_.expect(Token::Kind::name, "the macro's name").text;
    parameters(statement);
    sealed_block(statement, "endmacro");
  }

  void call(Statement& statement) {
    statement.kind = Kind::call;
    statement.text = "caller";
    if (parser_.sees("(")) parameters(statement);
    statement.expressions.push_back(parser_.expression());
    require(statement.expressions[0].kind == Node::Kind::call, "'call' needs a call of a macro");
    sealed_block(statement, "endcall");
  }

  void parameters(Statement& statement) {
    parser_.expect("(");
    while (!parser_.sees(")")) {
      statement.parameters.push_back({parser_.expect(Token::Kind::name, "a parameter's name").text});
      if (parser_.accept("=")) statement.parameters.back().fallback = parser_.expression();
      if (!parser_.accept(",")) break;
    }
    parser_.expect(")");
  }

  Node filters(Node subject) {
    for (ExpressionParser::Nesting nesting(parser_); parser_.accept("|"); nesting.deepen())
      subject = parser_.filter(std::move(subject));
    return subject;
  }

  ExpressionParser& parser_;
  bool in_loop_ = false;
};

}  // namespace

Body parse_statements(ExpressionParser& parser) { return StatementParser(parser).body({}); }

}  // namespace treadle::jinja
