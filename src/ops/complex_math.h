#pragma once

#include "ops/complex_arithmetic.h"

// Functions of complex tensors. Their branch cuts, and their results at zeros, infinities and NaN, are C99's.
namespace treadle::ops {

/// `z` over its magnitude, and 0 for 0.
Parts sign(const Parts& z);
Parts sqrt(const Parts& z);
Parts exp(const Parts& z);
Parts expm1(const Parts& z);
Parts log(const Parts& z);
Parts log1p(const Parts& z);
Parts log2(const Parts& z);
Parts log10(const Parts& z);
Parts pow(const Parts& base, const Parts& exponent);

Parts sin(const Parts& z);
Parts cos(const Parts& z);
Parts tan(const Parts& z);
Parts sinh(const Parts& z);
Parts cosh(const Parts& z);
Parts tanh(const Parts& z);

Parts asin(const Parts& z);
Parts acos(const Parts& z);
Parts atan(const Parts& z);
Parts asinh(const Parts& z);
Parts acosh(const Parts& z);
Parts atanh(const Parts& z);

}  // namespace treadle::ops
