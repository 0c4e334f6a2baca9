#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "treadle/export.h"

/// Integer expressions, shared by tensor shapes and kernel indices. They simplify as they are built, using the range
/// and divisibility of each part.
namespace treadle::sym {

struct Terms;

class TREADLE_API Expr {
 public:
  Expr() = default;
  template <std::integral Integer>
  Expr(Integer value) : offset_(static_cast<int64_t>(value)) {}

  /// The value, if it depends on no symbol.
  std::optional<int64_t> constant() const { return terms_ ? std::nullopt : std::optional(offset_); }

  /// Whether both have the same form. `equal` asks whether they have the same value.
  bool operator==(const Expr& other) const;

 private:
  friend struct Terms;

  std::shared_ptr<const Terms> terms_;
  int64_t offset_ = 0;
};

/// A truth value that may depend on symbols.
class Condition {
 public:
  template <std::same_as<bool> Bool>
  Condition(Bool value) : indicator_(value ? 1 : 0) {}
  /// `indicator` takes no value but 0 and 1.
  explicit Condition(Expr indicator) : indicator_(std::move(indicator)) {}

  /// 1 where the condition holds, 0 elsewhere.
  const Expr& indicator() const { return indicator_; }
  bool always() const { return indicator_.constant() == 1; }
  bool never() const { return indicator_.constant() == 0; }

  bool operator==(const Condition&) const = default;

 private:
  Expr indicator_;
};

/// An unknown size of at least `minimum`. Symbols are told apart by name.
TREADLE_API Expr symbol(std::string name, int64_t minimum = 0);

TREADLE_API Expr operator+(const Expr& a, const Expr& b);
TREADLE_API Expr operator-(const Expr& a, const Expr& b);
TREADLE_API Expr operator-(const Expr& a);
TREADLE_API Expr operator*(const Expr& a, const Expr& b);
/// Division rounds down, so remainders are never negative. Divisors must be positive.
TREADLE_API Expr operator/(const Expr& a, const Expr& b);
TREADLE_API Expr operator%(const Expr& a, const Expr& b);
TREADLE_API Expr operator^(const Expr& a, const Expr& b);
TREADLE_API Expr ceil_div(const Expr& a, const Expr& b);
TREADLE_API Expr round_up(const Expr& a, const Expr& multiple);
TREADLE_API Expr min(const Expr& a, const Expr& b);
TREADLE_API Expr max(const Expr& a, const Expr& b);
TREADLE_API Expr select(const Condition& condition, const Expr& if_true, const Expr& if_false);

inline Expr& operator+=(Expr& a, const Expr& b) { return a = a + b; }
inline Expr& operator*=(Expr& a, const Expr& b) { return a = a * b; }

TREADLE_API Condition operator<(const Expr& a, const Expr& b);
inline Condition operator>(const Expr& a, const Expr& b) { return b < a; }
inline Condition operator<=(const Expr& a, const Expr& b) { return a < b + 1; }
inline Condition operator>=(const Expr& a, const Expr& b) { return b <= a; }
TREADLE_API Condition equal(const Expr& a, const Expr& b);
/// 0 <= index < size.
TREADLE_API Condition within(const Expr& index, const Expr& size);

TREADLE_API Condition operator!(const Condition& a);
TREADLE_API Condition operator&&(const Condition& a, const Condition& b);
TREADLE_API Condition operator||(const Condition& a, const Condition& b);

TREADLE_API std::string to_string(const Expr& expr);
inline std::string to_string(const Condition& condition) { return to_string(condition.indicator()); }

}  // namespace treadle::sym
