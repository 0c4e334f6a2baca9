// Quotients and remainders: the rules that undo the flattening and unflattening of indices.
#include <numeric>

#include "base/error.h"
#include "base/math.h"
#include "symbolic/analysis.h"
#include "symbolic/terms.h"

namespace treadle::sym {
namespace {

/// A coefficient times a list of atoms.
struct Monomial {
  int64_t coefficient = 1;
  std::vector<Expr> factors;

  Expr to_expr() const { return std::accumulate(factors.begin(), factors.end(), Expr(coefficient), std::multiplies()); }
};

std::optional<Monomial> as_monomial(const Expr& expr) {
  if (expr.constant()) return Monomial{offset_of(expr), {}};
  if (terms_of(expr).size() != 1 || offset_of(expr) != 0) return std::nullopt;
  return Monomial{terms_of(expr)[0].coefficient, factors_of(terms_of(expr)[0])};
}

bool remove_one(std::vector<Expr>& factors, const Expr& factor) {
  const auto found = std::ranges::find(factors, factor);
  if (found == factors.end()) return false;
  factors.erase(found);
  return true;
}

/// dividend = quotient * divisor + rest
struct Split {
  Expr quotient;
  Expr rest;
};

Split split_by_constant(const Expr& dividend, int64_t divisor) {
  std::vector<Term> whole;
  std::vector<Term> rest;
  for (const Term& term : terms_of(dividend)) {
    if (term.coefficient % divisor == 0) {
      whole.push_back({term.coefficient / divisor, term.atom});
    } else {
      rest.push_back(term);
    }
  }
  return {Terms::sum(std::move(whole), floor_div(offset_of(dividend), divisor)),
          Terms::sum(std::move(rest), floor_mod(offset_of(dividend), divisor))};
}

/// The sum of those terms of `dividend` that `divisor` divides, each divided by it.
Expr divide_terms(const Expr& dividend, const Monomial& divisor) {
  Expr quotient;
  for (const Term& term : terms_of(dividend)) {
    if (term.coefficient % divisor.coefficient != 0) continue;
    Monomial part{term.coefficient / divisor.coefficient, factors_of(term)};
    if (std::ranges::all_of(divisor.factors, [&](const Expr& factor) { return remove_one(part.factors, factor); })) {
      quotient += part.to_expr();
    }
  }
  return quotient;
}

/// Takes out the multiples of `divisor` that can be seen term by term.
Split split(const Expr& dividend, const Expr& divisor) {
  if (divisor.constant()) return split_by_constant(dividend, offset_of(divisor));
  const Term& leading = *std::ranges::max_element(terms_of(divisor), {}, [](const Term& term) {
    return term.atom->kind == Kind::product ? term.atom->operands.size() : 1;
  });
  const Expr quotient = divide_terms(dividend, {leading.coefficient, factors_of(leading)});
  const Expr rest = dividend - quotient * divisor;
  // Dividing by a sum can scatter terms instead of removing them.
  if (terms_of(rest).size() >= terms_of(dividend).size()) return {0, dividend};
  return {quotient, rest};
}

std::optional<Expr> divide_exactly(const Expr& dividend, const Expr& divisor) {
  Split parts = split(dividend, divisor);
  return parts.rest == 0 ? std::optional(std::move(parts.quotient)) : std::nullopt;
}

/// Factors of `divisor` that some terms of `dividend` share.
std::vector<Expr> shared_factors(const Expr& dividend, const Expr& divisor) {
  std::vector<Expr> shared;
  if (const auto monomial = as_monomial(divisor); monomial && !monomial->factors.empty()) {
    for (const Term& term : terms_of(dividend)) {
      Monomial common{std::gcd(term.coefficient, monomial->coefficient), {}};
      std::vector<Expr> available = monomial->factors;
      for (const Expr& factor : factors_of(term)) {
        if (remove_one(available, factor)) common.factors.push_back(factor);
      }
      if (!common.factors.empty()) shared.push_back(common.to_expr());
    }
  }
  std::vector<int64_t> coefficients;
  for (const Term& term : terms_of(dividend)) coefficients.push_back(std::abs(term.coefficient));
  std::ranges::sort(coefficients, std::greater());
  int64_t common = std::gcd(content_of(divisor), offset_of(divisor));
  for (const int64_t coefficient : coefficients) {
    common = std::gcd(common, coefficient);
    if (common > 1 && (shared.empty() || shared.back() != common)) shared.emplace_back(common);
  }
  return shared;
}

/// dividend = high * factor + low, and divisor = factor * cofactor, where `low` is too small to reach the quotient.
struct Cancellation {
  Expr high, low, factor, cofactor;
};

std::optional<Cancellation> cancel(const Expr& dividend, const Expr& divisor) {
  for (const Expr& factor : shared_factors(dividend, divisor)) {
    const Split parts = split(dividend, factor);
    if (parts.rest == dividend || !within(parts.rest, factor).always()) continue;
    if (const auto cofactor = divide_exactly(divisor, factor)) return {{parts.quotient, parts.rest, factor, *cofactor}};
  }
  return std::nullopt;
}

/// `expr` has no multiple of `divisor` left in it.
Expr divide_rest(const Expr& expr, const Expr& divisor) {
  const Interval range = range_of(expr) / range_of(divisor);
  if (range.is_point()) return range.min;
  if (within(expr, divisor).always()) return 0;
  if (const auto parts = cancel(expr, divisor)) return parts->high / parts->cofactor;
  if (const Atom* inner = lone_atom(without_offset(expr)); inner != nullptr && inner->kind == Kind::quotient) {
    return (inner->operands[0] + inner->operands[1] * offset_of(expr)) / (inner->operands[1] * divisor);
  }
  if (const Atom* inner = lone_atom(expr); inner != nullptr && inner->kind == Kind::remainder) {
    if (const auto period = divide_exactly(inner->operands[1], divisor)) return inner->operands[0] / divisor % *period;
  }
  return make_atom(Kind::quotient, {expr, divisor}, range);
}

void require_positive(const Expr& dividend, const Expr& divisor) {
  require(range_of(divisor).max > 0, "cannot divide the size {} by {}", dividend, divisor);
}

/// `sum` with `piece` replaced, if all the terms of `piece` are in it.
std::optional<Expr> replace_piece(const Expr& sum, const Expr& piece, const Expr& replacement) {
  const Expr rest = sum - piece;
  if (terms_of(rest).size() + terms_of(piece).size() != terms_of(sum).size()) return std::nullopt;
  return rest + replacement;
}

/// Joins `scale * (x % b)`, a term of `sum`, with the digits of `x` above it.
std::optional<Expr> join_digits(const Expr& sum, const Expr& scale, const Expr& digit) {
  const Expr& x = lone_atom(digit)->operands[0];
  const Expr& base = lone_atom(digit)->operands[1];
  const Expr above = x / base;
  if (auto whole = replace_piece(sum, scale * (digit + above * base), scale * x)) return whole;
  for (const Term& term : terms_of(sum)) {
    for (const Expr& factor : factors_of(term)) {
      if (lone_atom(factor)->kind != Kind::remainder || factor == digit) continue;
      const Expr& period = lone_atom(factor)->operands[1];
      if (above % period != factor) continue;
      const Expr joined = scale * (x % (base * period));
      if (terms_of(joined).size() > 1) continue;
      if (auto partial = replace_piece(sum, scale * (digit + factor * base), joined)) return partial;
    }
  }
  return std::nullopt;
}

}  // namespace

Expr operator/(const Expr& a, const Expr& b) {
  require_positive(a, b);
  if (b == 1) return a;
  const Split parts = split(a, b);
  return parts.quotient + divide_rest(parts.rest, b);
}

Expr operator%(const Expr& a, const Expr& b) {
  require_positive(a, b);
  const Expr rest = split(a, b).rest;
  if (const Interval quotient = range_of(rest) / range_of(b); quotient.is_point()) return rest - b * quotient.min;
  if (within(rest, b).always()) return rest;
  if (const auto parts = cancel(rest, b)) return parts->high % parts->cofactor * parts->factor + parts->low;
  if (const Atom* inner = lone_atom(without_offset(rest)); inner != nullptr && inner->kind == Kind::remainder) {
    if (divide_exactly(inner->operands[1], b)) return (inner->operands[0] + offset_of(rest)) % b;
  }
  int64_t greatest = range_of(b - 1).max;
  if (range_of(rest).min >= 0) greatest = std::min(greatest, range_of(rest).max);
  return make_atom(Kind::remainder, {rest, b}, {0, greatest});
}

Expr ceil_div(const Expr& a, const Expr& b) { return (a + b - 1) / b; }
Expr round_up(const Expr& a, const Expr& multiple) { return ceil_div(a, multiple) * multiple; }

Expr recombine(const Expr& expr) {
  if (terms_of(expr).size() < 2) return expr;
  for (const Term& term : terms_of(expr)) {
    if (term.atom->kind != Kind::remainder && term.atom->kind != Kind::product) continue;
    for (const Expr& factor : factors_of(term)) {
      if (lone_atom(factor)->kind != Kind::remainder) continue;
      Monomial scale{term.coefficient, factors_of(term)};
      remove_one(scale.factors, factor);
      const auto joined = join_digits(expr, scale.to_expr(), factor);
      if (joined && *joined != expr) return recombine(*joined);
    }
  }
  return expr;
}

}  // namespace treadle::sym
