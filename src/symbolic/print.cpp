#include "base/format.h"
#include "symbolic/terms.h"

namespace treadle::sym {
namespace {

std::string grouped(const Expr& expr) {
  const Atom* atom = lone_atom(expr);
  const bool simple = expr.constant() || (atom != nullptr && atom->kind != Kind::product);
  return formatted(simple ? "{}" : "({})", expr);
}

/// Moves the negative terms of `difference` to the right-hand side.
std::string comparison(const Expr& difference, std::string_view relation) {
  Expr left;
  for (const Term& term : terms_of(difference)) {
    if (term.coefficient > 0) left += to_expr(term);
  }
  return formatted("({} {} {})", left, relation, left - difference);
}

std::string describe(const Atom& atom) {
  const std::vector<Expr>& operands = atom.operands;
  switch (atom.kind) {
    case Kind::symbol: return atom.name;
    case Kind::product: return join(operands, "*");
    case Kind::quotient: return formatted("({} / {})", grouped(operands[0]), grouped(operands[1]));
    case Kind::remainder: return formatted("({} % {})", grouped(operands[0]), grouped(operands[1]));
    case Kind::bit_xor: return formatted("({} ^ {})", grouped(operands[0]), grouped(operands[1]));
    case Kind::minimum: return formatted("min({})", join(operands));
    case Kind::maximum: return formatted("max({})", join(operands));
    case Kind::negative: return comparison(operands[0], "<");
    case Kind::zero: return comparison(operands[0], "==");
    case Kind::nonzero: return comparison(operands[0], "!=");
    case Kind::all: return formatted("({})", join(operands, " && "));
    case Kind::any: return formatted("({})", join(operands, " || "));
  }
  return {};
}

}  // namespace

std::string to_string(const Expr& expr) {
  std::string text;
  const auto append = [&](std::string part) {
    if (text.empty()) {
      text = std::move(part);
    } else {
      text += part[0] == '-' ? " - " + part.substr(1) : " + " + part;
    }
  };
  for (const Term& term : terms_of(expr)) {
    const std::string atom = describe(*term.atom);
    if (term.coefficient == 1 || term.coefficient == -1) {
      append(term.coefficient == 1 ? atom : "-" + atom);
    } else {
      append(formatted("{}*{}", term.coefficient, atom));
    }
  }
  if (offset_of(expr) != 0 || text.empty()) append(std::to_string(offset_of(expr)));
  return text;
}

}  // namespace treadle::sym
