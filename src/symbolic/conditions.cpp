// Comparisons, logic, and the operations that depend on order.
#include <bit>
#include <numeric>

#include "base/math.h"
#include "symbolic/analysis.h"
#include "symbolic/terms.h"

namespace treadle::sym {
namespace {

constexpr Interval zero_or_one{0, 1};

Expr upper_bound(const Expr& expr);

/// An expression that `factor`, a lone atom, never exceeds. Sizes stand for themselves.
Expr atom_upper_bound(const Expr& factor) {
  const Atom& atom = *lone_atom(factor);
  if (atom.range.max != Interval::unbounded) return atom.range.max;
  switch (atom.kind) {
    case Kind::symbol: return atom.operands.empty() ? factor : atom.operands[0];
    case Kind::remainder: return atom.operands[1] - 1;
    case Kind::quotient: return upper_bound(atom.operands[0]) / atom.operands[1];
    default: return factor;
  }
}

Expr upper_bound(const Expr& expr) {
  Expr bound = offset_of(expr);
  for (const Term& term : terms_of(expr)) {
    const std::vector<Expr> factors = factors_of(term);
    const bool rises = term.coefficient > 0 &&
                       std::ranges::all_of(factors, [](const Expr& factor) { return range_of(factor).min >= 0; });
    Expr product = term.coefficient;
    for (const Expr& factor : factors) product *= rises ? atom_upper_bound(factor) : factor;
    bound += product;
  }
  return bound;
}

/// Falls back on symbolic bounds, so that `i - n` is seen to be negative for an index `i` below `n`.
bool provably_negative(const Expr& expr) {
  const Interval range = range_of(expr);
  if (range.max < 0) return true;
  if (range.min != -Interval::unbounded || range.max != Interval::unbounded) return false;
  return range_of(upper_bound(expr)).max < 0;
}

/// The terms of `expr` divided by `divisor`, which divides them all, and its offset rounded down.
Expr scale_down(const Expr& expr, int64_t divisor) {
  if (divisor == 1) return expr;
  std::vector<Term> terms;
  for (const Term& term : terms_of(expr)) terms.push_back({term.coefficient / divisor, term.atom});
  return Terms::sum(std::move(terms), floor_div(offset_of(expr), divisor));
}

Condition is_negative(const Expr& expr) {
  if (range_of(expr).min >= 0) return false;
  if (provably_negative(expr)) return true;
  if (provably_negative(-1 - expr)) return false;
  // Dividing through gives neighbouring elements of a vector the same condition.
  return Condition(make_atom(Kind::negative, {scale_down(expr, content_of(expr))}, zero_or_one));
}

Condition connect(Kind kind, const Condition& a, const Condition& b) {
  const int64_t decisive = kind == Kind::all ? 0 : 1;
  std::vector<Expr> parts;
  for (const Expr& side : {a.indicator(), b.indicator()}) {
    if (side == decisive) return Condition(side);
    if (side.constant()) continue;
    if (const Atom* atom = lone_atom(side); atom != nullptr && atom->kind == kind) {
      parts.insert(parts.end(), atom->operands.begin(), atom->operands.end());
    } else {
      parts.push_back(side);
    }
  }
  std::ranges::sort(parts, {}, hash_of);
  parts.erase(std::unique(parts.begin(), parts.end()), parts.end());
  if (parts.size() <= 1) return Condition(parts.empty() ? Expr(1 - decisive) : parts[0]);
  return Condition(make_atom(kind, std::move(parts), zero_or_one));
}

Expr commutative_atom(Kind kind, const Expr& a, const Expr& b, Interval range) {
  return hash_of(a) < hash_of(b) ? make_atom(kind, {a, b}, range) : make_atom(kind, {b, a}, range);
}

}  // namespace

Condition operator<(const Expr& a, const Expr& b) {
  // Far-apart constants, such as the end of an open slice, would overflow their difference.
  if (range_of(a).max < range_of(b).min) return true;
  if (range_of(a).min >= range_of(b).max) return false;
  return is_negative(a - b);
}

Condition equal(const Expr& a, const Expr& b) {
  if (a == b) return true;
  if ((a.constant() && b.constant()) || (a < b).always() || (b < a).always()) return false;
  Expr difference = a - b;
  if (difference.constant() || offset_of(difference) % content_of(difference) != 0) return false;
  if (terms_of(difference)[0].coefficient < 0) difference = -difference;
  return Condition(make_atom(Kind::zero, {scale_down(difference, content_of(difference))}, zero_or_one));
}

Condition within(const Expr& index, const Expr& size) { return !(index < 0) && index < size; }

Condition operator!(const Condition& a) {
  if (a.indicator().constant()) return a.never();
  const Atom* atom = lone_atom(a.indicator());
  if (atom == nullptr || !atom->is_condition()) return equal(a.indicator(), 0);
  switch (atom->kind) {
    case Kind::negative: return is_negative(-1 - atom->operands[0]);
    case Kind::zero: return Condition(make_atom(Kind::nonzero, atom->operands, zero_or_one));
    case Kind::nonzero: return Condition(make_atom(Kind::zero, atom->operands, zero_or_one));
    default: {
      const Kind opposite = atom->kind == Kind::all ? Kind::any : Kind::all;
      Condition result = opposite == Kind::all;
      for (const Expr& part : atom->operands) result = connect(opposite, result, !Condition(part));
      return result;
    }
  }
}

Condition operator&&(const Condition& a, const Condition& b) { return connect(Kind::all, a, b); }
Condition operator||(const Condition& a, const Condition& b) { return connect(Kind::any, a, b); }

Expr min(const Expr& a, const Expr& b) {
  if ((b < a).never()) return a;
  if ((a < b).never()) return b;
  const Interval left = range_of(a);
  const Interval right = range_of(b);
  return commutative_atom(Kind::minimum, a, b, {std::min(left.min, right.min), std::min(left.max, right.max)});
}

Expr max(const Expr& a, const Expr& b) {
  if ((a < b).never()) return a;
  if ((b < a).never()) return b;
  const Interval left = range_of(a);
  const Interval right = range_of(b);
  return commutative_atom(Kind::maximum, a, b, {std::max(left.min, right.min), std::max(left.max, right.max)});
}

Expr operator^(const Expr& a, const Expr& b) {
  if (a.constant() && b.constant()) return offset_of(a) ^ offset_of(b);
  if (a == 0) return b;
  if (b == 0) return a;
  Interval range;
  if (range_of(a).min >= 0 && range_of(b).min >= 0) {
    const auto set_bits = static_cast<uint64_t>(range_of(a).max | range_of(b).max);
    range = {0, static_cast<int64_t>((uint64_t{1} << std::bit_width(set_bits)) - 1)};
  }
  return commutative_atom(Kind::bit_xor, a, b, range);
}

Expr select(const Condition& condition, const Expr& if_true, const Expr& if_false) {
  if (condition.indicator().constant()) return condition.always() ? if_true : if_false;
  return if_false + condition.indicator() * (if_true - if_false);
}

}  // namespace treadle::sym
