#pragma once

#include "treadle/kernel/builder.h"

namespace treadle::kernel {

/// A product (m x k) * (k x n) that a subgroup can do at once. An `input` of f32 is multiplied as tf32.
struct MatrixShape {
  int m = 0;
  int n = 0;
  int k = 0;
  DType input = DType::f16;
  DType accumulator = DType::f32;

  bool operator==(const MatrixShape&) const = default;
};

enum class FragmentRole : uint8_t { none, a, b, accumulator };

// A fragment is a matrix held across a subgroup. All its lanes must make these calls, with the same arguments.

TREADLE_API Value fill_accumulator(const Builder& k, const MatrixShape& shape, const Value& element);

/// Element (r, c) is at `index + r * stride + c`, or at `index + c * stride + r` if `column_major`. Both `index` and
/// `stride` are multiples of 16 bytes.
TREADLE_API Value load_fragment(const MatrixShape& shape, FragmentRole role, const Buffer& shared, const Index& index,
                                const Index& stride, bool column_major);

TREADLE_API void store_accumulator(const Buffer& shared, const Index& index, const Index& stride,
                                   const Value& fragment);

/// a * b + accumulator
TREADLE_API Value mma(const Value& a, const Value& b, const Value& accumulator);

}  // namespace treadle::kernel
