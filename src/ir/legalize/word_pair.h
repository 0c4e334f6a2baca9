#pragma once

#include <span>

#include "ir/op.h"
#include "treadle/kernel/value.h"

namespace treadle::ir {

/// A 64-bit integer in a kernel, as two u32.
struct WordPair {
  kernel::Value low;
  kernel::Value high;
};

/// An arithmetic operation that `expand_arithmetic` leaves, other than a comparison or `select`.
WordPair compute(Op op, bool is_signed, std::span<const WordPair> operands);

kernel::Value compare(Op op, bool is_signed, const WordPair& a, const WordPair& b);
WordPair select(const kernel::Value& condition, const WordPair& if_true, const WordPair& if_false);

/// From a bool, a 32-bit integer, or an f32 that is within range.
WordPair to_word_pair(const kernel::Value& value);
/// To a bool, a 32-bit integer or an f32.
kernel::Value from_word_pair(const WordPair& pair, bool is_signed, DType dtype);

}  // namespace treadle::ir
