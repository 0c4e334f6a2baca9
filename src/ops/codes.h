#pragma once

#include "ops/value.h"

// The 8-bit floats and all narrower types, which kernels lack, as uint8 tensors with one element's bits in each byte.
namespace treadle::ops {

/// float32 for a float, and int32 for an integer.
Value decode(const Value& codes, DType dtype);

struct Encoding {
  /// For float8_e8m0, which holds only powers of two. All other floats round to the nearest.
  enum class Rounding : uint8_t { up, down, nearest };

  bool saturates = true;  ///< Else too large a float becomes infinite, or NaN if the type has no infinity.
  Rounding rounding = Rounding::up;
};

/// Integers wrap.
Value encode(const Value& x, DType dtype, const Encoding& encoding = {});

}  // namespace treadle::ops
