#pragma once

#include <span>
#include <vector>

#include "symbolic/interval.h"
#include "treadle/symbolic.h"

// The canonical form of an expression: a constant offset plus integer multiples of atoms, sorted by hash.
namespace treadle::sym {

enum class Kind : uint8_t {
  symbol,     ///< Operands: none, or the symbol's greatest value.
  product,    ///< Two or more factors, each a lone atom that is no product.
  quotient,   ///< a / b
  remainder,  ///< a % b
  minimum,
  maximum,
  bit_xor,
  negative,  ///< a < 0. This and the kinds after it are conditions.
  zero,
  nonzero,
  all,
  any,
};

struct Atom {
  Kind kind;
  std::string name;
  std::vector<Expr> operands;
  Interval range;
  uint64_t hash;

  bool is_condition() const { return kind >= Kind::negative; }
};

struct Term {
  int64_t coefficient;
  std::shared_ptr<const Atom> atom;
};

struct Terms {
  std::vector<Term> terms;
  Interval range;
  uint64_t hash;

  /// The sum of `offset` and `terms`, which may be unsorted and may repeat an atom.
  static Expr sum(std::vector<Term> terms, int64_t offset);

  static const Terms* of(const Expr& expr) { return expr.terms_.get(); }
  static int64_t offset_of(const Expr& expr) { return expr.offset_; }
  static Expr with_offset(Expr expr, int64_t offset) {
    expr.offset_ = offset;
    return expr;
  }
};

inline std::span<const Term> terms_of(const Expr& expr) {
  const Terms* terms = Terms::of(expr);
  return terms != nullptr ? std::span(terms->terms) : std::span<const Term>();
}
inline int64_t offset_of(const Expr& expr) { return Terms::offset_of(expr); }
inline Expr without_offset(const Expr& expr) { return Terms::with_offset(expr, 0); }
inline Expr to_expr(const Term& term) { return Terms::sum({term}, 0); }

/// The atom that `expr` consists of, if there is nothing else to it.
const Atom* lone_atom(const Expr& expr);

/// The atoms that are multiplied in `term`, each as an expression.
std::vector<Expr> factors_of(const Term& term);

/// A new atom, unsimplified; or a constant, if `range` leaves it one value.
Expr make_atom(Kind kind, std::vector<Expr> operands, Interval range, std::string name = {});

/// What an atom of `kind` means, applied to other operands and simplified.
Expr rebuild(Kind kind, std::span<const Expr> operands);

/// The greatest common divisor of the coefficients, without the offset; 0 for a constant.
int64_t content_of(const Expr& expr);

}  // namespace treadle::sym
