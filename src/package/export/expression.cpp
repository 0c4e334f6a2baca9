#include "package/export/expression.h"

#include <algorithm>

#include "base/error.h"
#include "symbolic/terms.h"

namespace treadle::exporter {
namespace {

using sym::Expr;
using sym::Kind;

enum class Binding : uint8_t { disjunction, conjunction, comparison, sum, product, tight };

struct Phrase {
  std::string text;
  Binding binding = Binding::tight;

  std::string inside(Binding needed) const { return binding < needed ? "(" + text + ")" : text; }
};

Phrase joined(const std::vector<Phrase>& parts, std::string_view separator, Binding binding) {
  if (parts.size() == 1) return parts[0];
  std::vector<std::string> texts;
  // A remainder binds as a product does, and must not take in the factors before it.
  for (const Phrase& part : parts) texts.push_back(part.inside(binding == Binding::product ? Binding::tight : binding));
  std::ranges::sort(texts);
  return {join(texts, separator), binding};
}

Expr positive_terms(const Expr& expr) {
  Expr terms;
  for (const sym::Term& term : terms_of(expr)) {
    if (term.coefficient > 0) terms += to_expr(term);
  }
  return terms;
}

class Speller {
 public:
  explicit Speller(const Symbols& symbols) : symbols_(symbols) {}

  Phrase number(const Expr& written_out) const {
    const Expr expr = symbols_.abbreviated(written_out);
    const int64_t offset = offset_of(expr);
    if (expr.constant()) return {std::to_string(offset), offset < 0 ? Binding::sum : Binding::tight};
    std::vector<Phrase> added;
    std::vector<std::string> taken;
    for (const sym::Term& term : terms_of(expr)) {
      if (term.coefficient > 0) added.push_back(magnitude(term));
      if (term.coefficient < 0) taken.push_back(" - " + magnitude(term).text);
    }
    std::ranges::sort(taken);
    // The language has no unary minus.
    if (added.empty()) return {std::to_string(offset) + join(taken, ""), Binding::sum};
    if (offset != 0) taken.push_back(formatted(" {} {}", offset < 0 ? '-' : '+', std::abs(offset)));
    Phrase sum = joined(added, " + ", Binding::sum);
    return taken.empty() ? sum : Phrase{sum.text + join(taken, ""), Binding::sum};
  }

  Phrase truth(const Expr& indicator) const {
    if (indicator.constant()) return {indicator == 0 ? "false" : "true"};
    const sym::Atom* atom = lone_atom(indicator);
    if (atom == nullptr || !atom->is_condition()) return compared(indicator, "!=", 0);
    if (atom->kind == Kind::all || atom->kind == Kind::any) {
      std::vector<Phrase> parts;
      for (const Expr& part : atom->operands) parts.push_back(truth(part));
      return atom->kind == Kind::all ? joined(parts, " and ", Binding::conjunction)
                                     : joined(parts, " or ", Binding::disjunction);
    }
    const Expr difference = symbols_.abbreviated(atom->operands[0]);
    const Expr left = positive_terms(difference);
    const Expr right = left - difference;
    if (atom->kind != Kind::negative) return compared(left, atom->kind == Kind::zero ? "==" : "!=", right);
    if (left == 0) return compared(without_offset(right), ">", -offset_of(right));
    return offset_of(right) > 0 ? compared(left, "<=", right - 1) : compared(left, "<", right);
  }

 private:
  Phrase compared(const Expr& a, std::string_view relation, const Expr& b) const {
    // Scaling both sides spares a division: plane <= 1024, and not floor(plane / 4) <= 256.
    const sym::Atom* atom = lone_atom(a);
    const int scale = atom != nullptr && atom->kind == Kind::symbol ? symbols_.meaning(atom->name).divisor : 1;
    return {formatted("{} {} {}", number(a * scale).text, relation, number(b * scale).text), Binding::comparison};
  }

  /// A coefficient cancels the divisors of symbols where it can: 4 * hidden_by_4 is hidden.
  Phrase magnitude(const sym::Term& term) const {
    int64_t coefficient = std::abs(term.coefficient);
    std::vector<Phrase> factors;
    for (const Expr& factor : factors_of(term)) {
      const sym::Atom& atom = *lone_atom(factor);
      if (atom.kind != Kind::symbol) {
        factors.push_back(atom.is_condition() ? Phrase{formatted("(1 if {} else 0)", truth(factor).text)} : call(atom));
        continue;
      }
      const Symbols::Meaning& meaning = symbols_.meaning(atom.name);
      const bool cancels = coefficient % meaning.divisor == 0;
      factors.push_back({cancels ? meaning.value : formatted("floor({} / {})", meaning.value, meaning.divisor)});
      if (cancels) coefficient /= meaning.divisor;
    }
    if (coefficient != 1) factors.push_back({std::to_string(coefficient)});
    return joined(factors, " * ", Binding::product);
  }

  Phrase call(const sym::Atom& atom) const {
    const Expr& dividend = atom.operands[0];
    const Phrase a = number(dividend);
    const Phrase b = number(atom.operands[1]);
    switch (atom.kind) {
      case Kind::minimum: return {formatted("min({}, {})", a.text, b.text)};
      case Kind::maximum: return {formatted("max({}, {})", a.text, b.text)};
      case Kind::quotient:
        if (atom.operands[1] == offset_of(dividend) + 1)
          return {formatted("ceilDiv({}, {})", number(without_offset(dividend)).text, b.text)};
        return {formatted("floor({} / {})", a.inside(Binding::product), b.inside(Binding::tight))};
      case Kind::remainder:
        // The language's remainder has the dividend's sign.
        return {formatted(range_of(dividend).min < 0 ? "({0} % {1} + {1}) % {1}" : "{0} % {1}",
                          a.inside(Binding::product), b.inside(Binding::tight)),
                Binding::product};
      default: fail<Unsupported>("a manifest has no way to say {} ^ {}", a.text, b.text);
    }
  }

  const Symbols& symbols_;
};

}  // namespace

std::string spell(const Expr& expr, const Symbols& symbols) { return Speller(symbols).number(expr).text; }

std::string spell(const sym::Condition& condition, const Symbols& symbols) {
  return Speller(symbols).truth(condition.indicator()).text;
}

std::vector<sym::Condition> conjuncts(const sym::Condition& condition) {
  if (condition.always()) return {};
  const sym::Atom* atom = lone_atom(condition.indicator());
  if (atom == nullptr || atom->kind != Kind::all) return {condition};
  return {atom->operands.begin(), atom->operands.end()};
}

}  // namespace treadle::exporter
