#include "package/export/parameters.h"

#include <algorithm>

#include "base/format.h"
#include "symbolic/terms.h"

namespace treadle::exporter {

Symbols::Symbols(std::span<const Parameter> parameters, const Regime& regime) {
  for (const Parameter& parameter : parameters) {
    if (parameter.kind == Parameter::Kind::real) {
      define(parameter.name, {.value = parameter.name, .is_uniform = true});
    } else if (parameter.kind != Parameter::Kind::helper) {
      add(parameter, regime);
    } else if (parameter.abbreviates) {
      define(parameter.name, {parameter.name});
      // Later ones are longer, and must be tried first.
      abbreviations_.emplace(abbreviations_.begin(), parameter.name, parameter.abbreviates(*this));
    }
  }
}

void Symbols::add(const Parameter& parameter, const Regime& regime) {
  using enum Parameter::Kind;
  std::map<Fact::Kind, int> facts;
  if (parameter.kind == flag) facts[Fact::Kind::at_most] = 1;
  for (const Fact& fact : regime.facts) {
    if (fact.parameter == parameter.name) facts[fact.kind] = fact.value;
  }
  if (facts.contains(Fact::Kind::usually)) usual_[parameter.name] = facts[Fact::Kind::usually];
  if (facts.contains(Fact::Kind::equals)) {
    values_[parameter.name] = facts[Fact::Kind::equals];
    return;
  }
  const int divisor = std::max(facts[Fact::Kind::multiple_of], 1);
  const std::string name = divisor == 1 ? parameter.name : formatted("{}_by_{}", parameter.name, divisor);
  const int least = parameter.kind == positive || (parameter.kind == size && !regime.admits_empty) ? 1 : 0;
  const sym::Expr symbol = facts.contains(Fact::Kind::at_most)
                               ? sym::bounded_symbol(name, least, facts[Fact::Kind::at_most] / divisor)
                               : sym::symbol(name, least);
  values_[parameter.name] = symbol * divisor;
  least_[name] = least;
  define(name, {parameter.name, divisor, parameter.is_uniform});
}

sym::Expr Symbols::abbreviated(sym::Expr expr) const {
  for (const auto& [name, sum] : abbreviations_) {
    for (const int sign : {1, -1}) {
      const sym::Expr rest = expr - sum * sign;
      if (terms_of(sum).size() > 1 && terms_of(rest).size() + terms_of(sum).size() == terms_of(expr).size())
        expr = rest + sym::symbol(name) * sign;
    }
  }
  return expr;
}

bool Symbols::is_rendered(const sym::Expr& expr) const {
  sym::Substitution symbols;
  collect_symbols(expr, symbols);
  return std::ranges::all_of(symbols, [&](const auto& entry) {
    const auto found = meanings_.find(entry.first);
    return found != meanings_.end() && !found->second.is_uniform;
  });
}

}  // namespace treadle::exporter
