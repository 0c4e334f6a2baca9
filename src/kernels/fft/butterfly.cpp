#include "kernels/fft/butterfly.h"

#include <cmath>
#include <numbers>

#include "kernels/fft/factors.h"

namespace treadle::kernels::fourier {
namespace {

/// Extended precision leaves the constants of float64 butterflies correctly rounded.
long double angle_of(size_t numerator, size_t denominator) {
  return 2 * std::numbers::pi_v<long double> * (numerator % denominator) / denominator;
}
double cosine(size_t numerator, size_t denominator) {
  return static_cast<double>(std::cos(angle_of(numerator, denominator)));
}
double sine(size_t numerator, size_t denominator) {
  return static_cast<double>(std::sin(angle_of(numerator, denominator)));
}

/// `x` turned clockwise by `numerator / denominator` of a circle.
Complex turned(Complex x, size_t numerator, size_t denominator) {
  if (numerator * 8 % denominator != 0)
    return x * Complex{cosine(numerator, denominator), -sine(numerator, denominator)};
  const size_t eighths = numerator * 8 / denominator;
  for (size_t quarter = 0; quarter < eighths / 2; ++quarter) x = times_minus_i(x);
  return eighths % 2 == 0 ? x : (x + times_minus_i(x)) * (std::numbers::sqrt2 / 2);
}

/// Opposite points share their cosines and sines, and so do opposite results.
std::vector<Complex> odd_butterfly(const std::vector<Complex>& x) {
  const size_t count = x.size();
  std::vector<Complex> y(count, x[0]);
  for (size_t bin = 1; bin <= count / 2; ++bin) {
    y[0] = y[0] + (x[bin] + x[count - bin]);
    Complex even = x[0];
    Complex odd;
    for (size_t point = 1; point <= count / 2; ++point) {
      const Complex difference = x[point] - x[count - point];
      const double weight = sine(point * bin, count);
      even = multiply_add(x[point] + x[count - point], cosine(point * bin, count), even);
      odd = point == 1 ? difference * weight : multiply_add(difference, weight, odd);
    }
    y[bin] = even + times_minus_i(odd);
    y[count - bin] = even - times_minus_i(odd);
  }
  return y;
}

/// Cooley and Tukey's step: transforms of every `radix`th point, joined by transforms of `radix` points.
std::vector<Complex> composite_butterfly(const std::vector<Complex>& x, size_t radix) {
  const size_t count = x.size();
  std::vector<std::vector<Complex>> parts(radix);
  for (size_t point = 0; point < count; ++point) parts[point % radix].push_back(x[point]);
  for (std::vector<Complex>& part : parts) part = butterfly(part);

  std::vector<Complex> y(count);
  for (size_t bin = 0; bin < count / radix; ++bin) {
    std::vector<Complex> joined;
    for (size_t part = 0; part < radix; ++part) joined.push_back(turned(parts[part][bin], part * bin, count));
    joined = butterfly(joined);
    for (size_t part = 0; part < radix; ++part) y[bin + part * (count / radix)] = joined[part];
  }
  return y;
}

}  // namespace

std::vector<Complex> butterfly(const std::vector<Complex>& points) {
  const int64_t count = std::ssize(points);
  if (count == 2) return {points[0] + points[1], points[0] - points[1]};
  if (count > 4 && count % 4 == 0) return composite_butterfly(points, 4);
  const std::vector<int64_t> primes = prime_factors(count);
  return primes.size() > 1 ? composite_butterfly(points, primes.back()) : odd_butterfly(points);
}

}  // namespace treadle::kernels::fourier
