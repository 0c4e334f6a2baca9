#pragma once

#include <cstdint>
#include <vector>

namespace treadle::ir::math {

/// The polynomials P of one floating-point type, constant term first.
struct Coefficients {
  std::vector<double> exp2;   ///< 2^x = 1 + x ln 2 + x^2 P(x), up to 1/2.
  std::vector<double> atanh;  ///< atanh x = x + x^3 / 3 + x^5 P(x^2), up to 0.172.
  std::vector<double> sin;    ///< sin x = x + x^3 P(x^2), up to pi / 4.
  std::vector<double> cos;    ///< cos x = 1 + x^2 P(x^2), up to pi / 4.
  std::vector<double> tanh;   ///< tanh x = x + x^3 P(x^2), up to 0.55.
  std::vector<double> erf;    ///< erf x = x + x P(x^2), up to 0.875.
  std::vector<double> erfc;   ///< erf x = 1 - 2^P(x), from there until it rounds to 1.
  /// The bits of 1 / (2 pi) in words as wide as the type. The first word is the integer part.
  std::vector<uint64_t> turns_per_radian;
};

extern const Coefficients f32_coefficients;
extern const Coefficients f64_coefficients;

}  // namespace treadle::ir::math
