#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/scalar.h"
#include "ir/type.h"

namespace treadle::ptx {

/// The registers that hold a value, or a scalar's literal.
using Words = std::vector<std::string>;

constexpr int predicate_bits = 1;

/// How a value lies in registers. A boolean scalar is a predicate. Other narrow scalars take the low bits of 16, and
/// the rest are undefined. The narrow elements of a vector or fragment are packed into words of 32, as in memory.
struct Storage {
  int word_bits;
  int words;
};

Storage storage_of(const ir::Type& type);

/// The suffix that instructions know the type by, such as "s32".
std::string type_name(DType dtype);

/// The suffix for moving a register, such as "b32" or "pred".
std::string word_type(int bits);

std::string literal(const Scalar& value);

inline bool is_register(std::string_view word) { return word.starts_with('%'); }

/// A vector operand: "{a, b}".
std::string braced(std::span<const std::string> words);

}  // namespace treadle::ptx
