#pragma once

#include "treadle/kernel/value.h"

// Operations that a target may lack, made of integer ones that all have.
namespace treadle::ir {

/// The upper half of the product of two unsigned integers.
kernel::Value unsigned_multiply_high(const kernel::Value& a, const kernel::Value& b);

/// The f32 that a u32 holds the f16 or bf16 bits of.
kernel::Value float_from_narrow_bits(const kernel::Value& bits, DType narrow);

/// The bits, as a u32, of the f16 or bf16 nearest to an f32.
kernel::Value narrow_bits_from_float(const kernel::Value& real, DType narrow);

}  // namespace treadle::ir
