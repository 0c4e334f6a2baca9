#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "treadle/dtype.h"

namespace treadle {

bool is_float(DType dtype);
bool is_complex(DType dtype);
bool is_integer(DType dtype);
bool is_signed_integer(DType dtype);

/// The bytes of one element of a type that is not packed.
inline int byte_width(DType dtype) { return bit_width(dtype) / 8; }

inline int64_t byte_size(DType dtype, int64_t elements) { return (elements * bit_width(dtype) + 7) / 8; }

/// The type that arithmetic on `dtype` is done in: narrow floats widen to f32, narrow integers to 32 bits.
DType compute_type(DType dtype);

/// The short name that kernels and plans print, such as "f32".
std::string_view short_name(DType dtype);

/// Accepts NumPy's name or the short one.
std::optional<DType> parse_dtype(std::string_view name);

}  // namespace treadle
