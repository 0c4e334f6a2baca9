#include "symbolic/analysis.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/error.h"
#include "base/hash.h"
#include "base/math.h"
#include "symbolic/checked.h"
#include "symbolic/terms.h"

namespace treadle::sym {
namespace {

/// The atom with replacements made, or nothing if none touches it.
std::optional<Expr> substitute(const Atom& atom, const Substitution& replacements) {
  if (atom.kind == Kind::symbol) {
    if (const auto found = replacements.find(atom.name); found != replacements.end()) return found->second;
  }
  std::vector<Expr> operands;
  for (const Expr& operand : atom.operands) operands.push_back(substitute(operand, replacements));
  if (operands == atom.operands) return std::nullopt;
  return atom.kind == Kind::symbol ? bounded_symbol(atom.name, atom.range.min, operands[0])
                                   : rebuild(atom.kind, operands);
}

int64_t combined(Kind kind, int64_t a, int64_t b) {
  if (kind == Kind::product) return checked_multiply(a, b);
  if (kind == Kind::quotient && b > 0) return floor_div(a, b);
  if (kind == Kind::minimum || kind == Kind::all) return std::min(a, b);
  if (kind == Kind::maximum || kind == Kind::any) return std::max(a, b);
  return offset_of(rebuild(kind, std::array<Expr, 2>{a, b}));
}

int64_t evaluate(const Atom& atom, const Bindings& bindings) {
  if (atom.kind == Kind::symbol) {
    const auto found = bindings.find(atom.name);
    require(found != bindings.end(), "the size '{}' has no value", atom.name);
    return found->second;
  }
  // Each launch of a repeat evaluates its grid, so this stays with plain integers.
  int64_t result = evaluate(atom.operands[0], bindings);
  for (const Expr& operand : std::span(atom.operands).subspan(1))
    result = combined(atom.kind, result, evaluate(operand, bindings));
  if (atom.kind == Kind::negative) return result < 0 ? 1 : 0;
  if (atom.kind == Kind::zero || atom.kind == Kind::nonzero) return (result == 0) == (atom.kind == Kind::zero) ? 1 : 0;
  return result;
}

}  // namespace

Expr rebuild(Kind kind, std::span<const Expr> operands) {
  switch (kind) {
    case Kind::product: return std::accumulate(operands.begin(), operands.end(), Expr(1), std::multiplies());
    // A divisor is zero only in the indices of an empty tensor, which are never used.
    case Kind::quotient: return operands[1] == 0 ? 0 : operands[0] / operands[1];
    case Kind::remainder: return operands[1] == 0 ? 0 : operands[0] % operands[1];
    case Kind::minimum: return min(operands[0], operands[1]);
    case Kind::maximum: return max(operands[0], operands[1]);
    case Kind::bit_xor: return operands[0] ^ operands[1];
    case Kind::negative: return (operands[0] < 0).indicator();
    case Kind::zero: return equal(operands[0], 0).indicator();
    case Kind::nonzero: return (!equal(operands[0], 0)).indicator();
    case Kind::all:
    case Kind::any: {
      Condition result = kind == Kind::all;
      for (const Expr& part : operands)
        result = kind == Kind::all ? result && Condition(part) : result || Condition(part);
      return result.indicator();
    }
    case Kind::symbol: break;
  }
  internal_error("a symbol is no operation");
}

const std::string& name_of(const Expr& symbol) {
  const Atom* atom = lone_atom(symbol);
  internal_check(atom != nullptr && atom->kind == Kind::symbol, "expected a symbol");
  return atom->name;
}

Expr maximum_of(const Expr& symbol) { return symbol.constant() ? symbol : lone_atom(symbol)->operands.at(0); }

Interval range_of(const Expr& expr) {
  const Interval offset = Interval::exactly(offset_of(expr));
  return expr.constant() ? offset : Terms::of(expr)->range + offset;
}

uint64_t hash_of(const Expr& expr) {
  return hash_combine(expr.constant() ? 0 : Terms::of(expr)->hash, offset_of(expr));
}

bool is_multiple(const Expr& expr, int64_t factor) {
  return content_of(expr) % factor == 0 && offset_of(expr) % factor == 0;
}

void collect_symbols(const Expr& expr, Substitution& symbols) {
  for (const Term& term : terms_of(expr)) {
    if (term.atom->kind != Kind::symbol) {
      for (const Expr& operand : term.atom->operands) collect_symbols(operand, symbols);
    } else if (!symbols.contains(term.atom->name)) {
      symbols.emplace(term.atom->name, to_expr({1, term.atom}));
    }
  }
}

Expr substitute(const Expr& expr, const Substitution& replacements) {
  if (replacements.empty()) return expr;
  std::vector<Term> kept;
  Expr replaced;
  for (const Term& term : terms_of(expr)) {
    if (const auto changed = substitute(*term.atom, replacements)) {
      replaced += *changed * term.coefficient;
    } else {
      kept.push_back(term);
    }
  }
  if (kept.size() == terms_of(expr).size()) return expr;
  return recombine(Terms::sum(std::move(kept), offset_of(expr)) + replaced);
}

int64_t evaluate(const Expr& expr, const Bindings& bindings) {
  int64_t sum = offset_of(expr);
  for (const Term& term : terms_of(expr)) {
    sum = checked_add(sum, checked_multiply(term.coefficient, evaluate(*term.atom, bindings)));
  }
  return sum;
}

int64_t constant_of(const Expr& expr) {
  if (!expr.constant()) internal_error(formatted("expected a constant, got {}", expr));
  return offset_of(expr);
}

}  // namespace treadle::sym
