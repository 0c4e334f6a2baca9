#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "symbolic/interval.h"
#include "treadle/symbolic.h"

namespace treadle::sym {

/// Values for symbols, by name.
using Bindings = std::map<std::string, int64_t, std::less<>>;
using Substitution = std::map<std::string, Expr, std::less<>>;

/// A symbol from `minimum` to `maximum` inclusive. The maximum may depend on other symbols.
Expr bounded_symbol(std::string name, int64_t minimum, const Expr& maximum);

/// A symbol from 0 to `size - 1`.
inline Expr index_symbol(std::string name, const Expr& size) { return bounded_symbol(std::move(name), 0, size - 1); }

const std::string& name_of(const Expr& symbol);
/// The maximum that a bounded symbol was given. A constant is its own.
Expr maximum_of(const Expr& symbol);

Interval range_of(const Expr& expr);

/// The same in every process, for expressions of the same form.
uint64_t hash_of(const Expr& expr);

/// Whether `expr` is a multiple of `factor` whatever its symbols are.
bool is_multiple(const Expr& expr, int64_t factor);

/// Adds the symbols that the value of `expr` depends on to `symbols`.
void collect_symbols(const Expr& expr, Substitution& symbols);

/// Replaces symbols, all at once, and simplifies. Symbols that stay have the replacement made in their bounds.
Expr substitute(const Expr& expr, const Substitution& replacements);
inline Condition substitute(const Condition& condition, const Substitution& replacements) {
  return Condition(substitute(condition.indicator(), replacements));
}

/// Throws `InvalidArgument` for a symbol with no value, and on overflow.
int64_t evaluate(const Expr& expr, const Bindings& bindings);
inline bool evaluate(const Condition& condition, const Bindings& bindings) {
  return evaluate(condition.indicator(), bindings) != 0;
}

/// The value of an expression that the caller knows to have no symbols.
int64_t constant_of(const Expr& expr);

/// Joins quotients and remainders that were split from one value: `x / 8 * 8 + x % 8` becomes `x`.
Expr recombine(const Expr& expr);

struct ExprHash {
  size_t operator()(const Expr& expr) const { return hash_of(expr); }
};

}  // namespace treadle::sym
