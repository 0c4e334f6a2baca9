// Sums and products: the polynomial part of the algebra.
#include "symbolic/terms.h"

#include <numeric>

#include "base/error.h"
#include "base/hash.h"
#include "symbolic/analysis.h"
#include "symbolic/checked.h"

namespace treadle::sym {
namespace {

bool same_atom(const Atom& a, const Atom& b) {
  return &a == &b || (a.hash == b.hash && a.kind == b.kind && a.name == b.name && a.operands == b.operands);
}

Term multiply(const Term& a, const Term& b) {
  std::vector<Expr> factors = factors_of(a);
  for (Expr& factor : factors_of(b)) factors.push_back(std::move(factor));
  std::ranges::sort(factors, {}, hash_of);
  Interval range = Interval::exactly(1);
  for (const Expr& factor : factors) range = range * range_of(factor);
  const Expr product = make_atom(Kind::product, std::move(factors), range);
  return {checked_multiply(a.coefficient, b.coefficient), terms_of(product).front().atom};
}

}  // namespace

Expr Terms::sum(std::vector<Term> terms, int64_t offset) {
  std::ranges::sort(terms, {}, [](const Term& term) { return term.atom->hash; });
  Terms merged{.terms = {}, .range = Interval::exactly(0), .hash = 0};
  merged.terms.reserve(terms.size());
  for (Term& term : terms) {
    if (!merged.terms.empty() && same_atom(*merged.terms.back().atom, *term.atom)) {
      merged.terms.back().coefficient = checked_add(merged.terms.back().coefficient, term.coefficient);
    } else {
      merged.terms.push_back(std::move(term));
    }
  }
  std::erase_if(merged.terms, [](const Term& term) { return term.coefficient == 0; });
  for (const Term& term : merged.terms) {
    merged.range = merged.range + Interval::exactly(term.coefficient) * term.atom->range;
    merged.hash = hash_combine(hash_combine(merged.hash, term.coefficient), term.atom->hash);
  }
  Expr expr = offset;
  if (!merged.terms.empty()) expr.terms_ = std::make_shared<const Terms>(std::move(merged));
  return expr;
}

bool Expr::operator==(const Expr& other) const {
  if (offset_ != other.offset_) return false;
  if (terms_ == other.terms_) return true;
  if (!terms_ || !other.terms_ || terms_->hash != other.terms_->hash) return false;
  return std::ranges::equal(terms_->terms, other.terms_->terms, [](const Term& a, const Term& b) {
    return a.coefficient == b.coefficient && same_atom(*a.atom, *b.atom);
  });
}

const Atom* lone_atom(const Expr& expr) {
  const auto terms = terms_of(expr);
  return terms.size() == 1 && terms[0].coefficient == 1 && offset_of(expr) == 0 ? terms[0].atom.get() : nullptr;
}

std::vector<Expr> factors_of(const Term& term) {
  if (term.atom->kind == Kind::product) return term.atom->operands;
  return {to_expr({1, term.atom})};
}

Expr make_atom(Kind kind, std::vector<Expr> operands, Interval range, std::string name) {
  if (range.is_point()) return range.min;
  uint64_t hash = static_cast<uint64_t>(kind);
  if (kind == Kind::symbol) hash = Digest().add(name).add(range.min).low;
  for (const Expr& operand : operands) hash = hash_combine(hash, hash_of(operand));
  return to_expr({1, std::make_shared<const Atom>(Atom{kind, std::move(name), std::move(operands), range, hash})});
}

int64_t content_of(const Expr& expr) {
  int64_t content = 0;
  for (const Term& term : terms_of(expr)) content = std::gcd(content, term.coefficient);
  return content;
}

Expr symbol(std::string name, int64_t minimum) {
  return make_atom(Kind::symbol, {}, {minimum, Interval::unbounded}, std::move(name));
}

Expr bounded_symbol(std::string name, int64_t minimum, const Expr& maximum) {
  return make_atom(Kind::symbol, {maximum}, {minimum, std::max(minimum, range_of(maximum).max)}, std::move(name));
}

Expr operator+(const Expr& a, const Expr& b) {
  const int64_t offset = checked_add(offset_of(a), offset_of(b));
  if (b.constant()) return Terms::with_offset(a, offset);
  if (a.constant()) return Terms::with_offset(b, offset);
  std::vector<Term> terms(terms_of(a).begin(), terms_of(a).end());
  terms.insert(terms.end(), terms_of(b).begin(), terms_of(b).end());
  return Terms::sum(std::move(terms), offset);
}

Expr operator-(const Expr& a) { return a * -1; }

Expr operator-(const Expr& a, const Expr& b) {
  return b.constant() ? Terms::with_offset(a, checked_subtract(offset_of(a), offset_of(b))) : a + -b;
}

Expr operator*(const Expr& a, const Expr& b) {
  if (a.constant() == 1) return b;
  if (b.constant() == 1) return a;
  std::vector<Term> terms;
  for (const Term& left : terms_of(a)) {
    terms.push_back({checked_multiply(left.coefficient, offset_of(b)), left.atom});
    for (const Term& right : terms_of(b)) terms.push_back(multiply(left, right));
  }
  for (const Term& right : terms_of(b))
    terms.push_back({checked_multiply(right.coefficient, offset_of(a)), right.atom});
  return Terms::sum(std::move(terms), checked_multiply(offset_of(a), offset_of(b)));
}

}  // namespace treadle::sym
