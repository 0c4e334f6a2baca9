#include "jinja/operators.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/error.h"
#include "jinja/interpolation.h"
#include "jinja/strings.h"
#include "jinja/text.h"

namespace treadle::jinja {
namespace {

bool is_numeric(const Value& value) { return value.is_number() || value.is_boolean(); }

/// JavaScript's `Number(text)`.
double coerce_to_number(const std::string& text) {
  const std::string digits(strip(text));
  char* end = nullptr;
  const double number = std::strtod(digits.c_str(), &end);
  return end == digits.c_str() + digits.size() ? number : NAN;
}

bool are_loosely_equal(const Value& a, const Value& b) {
  if (a.is_nothing() || b.is_nothing()) return a.is_nothing() && b.is_nothing();
  if (a.is_string() && is_numeric(b)) return coerce_to_number(a.string()) == b.number();
  if (b.is_string() && is_numeric(a)) return are_loosely_equal(b, a);
  return a.is_same(b);
}

/// Nothing if the result is not an integer, or does not fit.
std::optional<int64_t> integer_arithmetic(Operator operation, int64_t a, int64_t b, bool truncates) {
  int64_t result = 0;
  const auto unless = [&](bool overflows) { return overflows ? std::nullopt : std::optional(result); };
  switch (operation) {
    case Operator::add: return unless(__builtin_add_overflow(a, b, &result));
    case Operator::subtract: return unless(__builtin_sub_overflow(a, b, &result));
    case Operator::multiply: return unless(__builtin_mul_overflow(a, b, &result));
    case Operator::floor_divide:
    case Operator::remainder: {
      if (b == 0 || (b == -1 && a == INT64_MIN)) return std::nullopt;
      const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
      if (operation == Operator::floor_divide) return a / b - (rounded_up ? 1 : 0);
      return a % b + (rounded_up && !truncates ? b : 0);
    }
    case Operator::power:
      if (b < 0) return std::nullopt;
      for (result = 1; b > 0; b /= 2) {
        if (b % 2 == 1 && __builtin_mul_overflow(result, a, &result)) return std::nullopt;
        if (b > 1 && __builtin_mul_overflow(a, a, &a)) return std::nullopt;
      }
      return result;
    default: return std::nullopt;
  }
}

Value arithmetic(const Runtime& runtime, Operator operation, const Value& left, const Value& right) {
  const double a = left.number();
  const double b = right.number();
  const bool divides =
      operation == Operator::divide || operation == Operator::floor_divide || operation == Operator::remainder;
  require(!divides || b != 0 || runtime.is_javascript(), "division by zero");
  if (!left.is_real() && !right.is_real()) {
    if (const auto exact = integer_arithmetic(operation, left.integer(), right.integer(), runtime.is_javascript()))
      return *exact;
    require(runtime.is_javascript() || operation == Operator::divide || (operation == Operator::power && b < 0),
            "an integer does not fit in 64 bits");
  }
  switch (operation) {
    case Operator::add: return a + b;
    case Operator::subtract: return a - b;
    case Operator::multiply: return a * b;
    case Operator::divide: return a / b;
    case Operator::floor_divide: return std::floor(a / b);
    case Operator::power: return std::pow(a, b);
    default: {
      const double rest = std::fmod(a, b);
      return rest != 0 && (rest < 0) != (b < 0) && !runtime.is_javascript() ? rest + b : rest;
    }
  }
}

Value concatenate(Runtime& runtime, const Value& a, const Value& b) {
  for (const Value* side : {&a, &b}) {
    if (runtime.is_javascript() && side->is_nothing()) side->refuse("something to join");
  }
  return to_joined_text(runtime, a) + to_joined_text(runtime, b);
}

Value add(Runtime& runtime, const Value& a, const Value& b) {
  if (a.is_list()) {
    List items = a.list();
    items.insert(items.end(), b.list().begin(), b.list().end());
    return a.is_tuple() ? Value::tuple(std::move(items)) : Value(std::move(items));
  }
  if (runtime.is_javascript() && (a.is_string() || b.is_string())) return concatenate(runtime, a, b);
  return a.is_string() ? a.string() + b.string() : arithmetic(runtime, Operator::add, a, b);
}

Value repeat(Runtime& runtime, const Value& sequence, int64_t count) {
  runtime.check_bytes(static_cast<double>(sequence.weight()) * static_cast<double>(count));
  const auto repeated = [&](const auto& once) {
    std::remove_cvref_t<decltype(once)> all;
    for (int64_t i = 0; i < count && !once.empty(); ++i) all.insert(all.end(), once.begin(), once.end());
    return Value(std::move(all));
  };
  return sequence.is_string() ? repeated(sequence.string()) : repeated(sequence.list());
}

bool is_less_or_equal(Runtime& runtime, const Value& a, const Value& b) {
  // Not-a-number is unordered.
  return a.is_real() || b.is_real() ? a.number() <= b.number() : !is_less(runtime, b, a);
}

}  // namespace

bool is_true(const Value& value) {
  if (is_numeric(value)) return value.number() != 0 && !std::isnan(value.number());
  return value.is_function() || value.is_name_space() || value.weight() > 0;
}

bool are_equal(Runtime& runtime, const Value& a, const Value& b) {
  if (is_numeric(a) && is_numeric(b))
    return a.is_real() || b.is_real() ? a.number() == b.number() : a.integer() == b.integer();
  if (a.is_string() && b.is_string()) {
    runtime.spend(std::min(a.weight(), b.weight()) / 256);
    return a.string() == b.string();
  }
  if (runtime.is_javascript()) {
    runtime.spend_on_reading(a.is_string() ? a : b);
    return are_loosely_equal(a, b);
  }
  if (a.kind() != b.kind() || a.is_tuple() != b.is_tuple()) return false;
  const auto equal_items = [&](const Value& x, const Value& y) {
    runtime.spend(1);
    return are_equal(runtime, x, y);
  };
  if (a.is_list()) return std::ranges::equal(a.list(), b.list(), equal_items);
  if (!a.is_object()) return a.is_nothing() || a.is_same(b);
  return a.object().size() == b.object().size() && std::ranges::all_of(a.object(), [&](const Object::Member& member) {
           runtime.spend_on_reading(member.key);
           const Value* other = b.object().find_key(member.key);
           return other != nullptr && equal_items(member.value, *other);
         });
}

bool is_less(Runtime& runtime, const Value& a, const Value& b) {
  runtime.spend(1 + std::min(a.weight(), b.weight()) / 256);
  if (a.is_string()) return a.string() < b.string();
  if (a.is_integer() && b.is_integer()) return a.integer() < b.integer();
  if (!a.is_list()) return a.number() < b.number();
  const auto [x, y] = std::ranges::mismatch(a.list(), b.list(),
                                            [&](const Value& p, const Value& q) { return are_equal(runtime, p, q); });
  return y != b.list().end() && (x == a.list().end() || is_less(runtime, *x, *y));
}

bool contains(Runtime& runtime, const Value& container, const Value& item) {
  if (container.is_undefined()) return false;
  runtime.spend_on_reading(item);
  if (container.is_object()) return container.object().find_key(item) != nullptr;
  runtime.spend_on_reading(container);
  if (container.is_string()) return find_text(container.string(), item.string()) != std::string::npos;
  return std::ranges::any_of(container.list(), [&](const Value& member) {
    // JavaScript's engine is strict here, though its `==` is not.
    const bool comparable = member.kind() == item.kind() || (member.is_number() && item.is_number());
    return (comparable || !runtime.is_javascript()) && are_equal(runtime, member, item);
  });
}

Value apply_operator(Runtime& runtime, Operator operation, const Value& a, const Value& b) {
  switch (operation) {
    case Operator::add: return runtime.admit(add(runtime, a, b));
    case Operator::concatenate: return runtime.admit(concatenate(runtime, a, b));
    case Operator::equal: return are_equal(runtime, a, b);
    case Operator::unequal: return !are_equal(runtime, a, b);
    case Operator::less: return is_less(runtime, a, b);
    case Operator::greater: return is_less(runtime, b, a);
    case Operator::less_or_equal: return is_less_or_equal(runtime, a, b);
    case Operator::greater_or_equal: return is_less_or_equal(runtime, b, a);
    case Operator::in: return contains(runtime, b, a);
    case Operator::not_in: return !contains(runtime, b, a);
    case Operator::multiply:
      if (a.is_string() || a.is_list()) return runtime.admit(repeat(runtime, a, b.integer()));
      if (b.is_string() || b.is_list()) return runtime.admit(repeat(runtime, b, a.integer()));
      break;
    case Operator::remainder:
      if (a.is_string())
        return runtime.admit(interpolate_percent(runtime, a.string(), b.is_tuple() ? b.list() : List(1, b)));
      break;
    default: break;
  }
  return arithmetic(runtime, operation, a, b);
}

Value retag_numbers(const Value& value) {
  if (value.is_real()) {
    const double number = value.number();
    return number == std::floor(number) && std::abs(number) < 0x1p63 ? Value(value.integer()) : value;
  }
  if (value.is_list()) {
    List items;
    for (const Value& item : value.list()) items.push_back(retag_numbers(item));
    return items;
  }
  if (!value.is_object()) return value;
  Object members;
  for (const auto& [key, member] : value.object()) members.set(key, retag_numbers(member));
  return members;
}

}  // namespace treadle::jinja
