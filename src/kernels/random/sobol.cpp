#include "kernels/random/sobol.h"

#include <algorithm>
#include <random>

#include "base/math.h"
#include "kernels/fft/factors.h"
#include "kernels/random/philox.h"

namespace treadle::kernels {
namespace {

/// Joe and Kuo's initial numbers (2008, criterion 6) for the polynomials of degree 7 or less, in their order.
constexpr std::array<std::array<uint8_t, 7>, 36> published_initial_numbers{{
    {1},
    {1, 3},
    {1, 3, 1},
    {1, 1, 1},
    {1, 1, 3, 3},
    {1, 3, 5, 13},
    {1, 1, 5, 5, 17},
    {1, 1, 5, 5, 5},
    {1, 1, 7, 11, 19},
    {1, 1, 5, 1, 1},
    {1, 1, 1, 3, 11},
    {1, 3, 5, 5, 31},
    {1, 3, 3, 9, 7, 49},
    {1, 1, 1, 15, 21, 21},
    {1, 3, 1, 13, 27, 49},
    {1, 1, 1, 15, 7, 5},
    {1, 3, 1, 15, 13, 25},
    {1, 1, 5, 5, 19, 61},
    {1, 3, 7, 11, 23, 15, 103},
    {1, 3, 7, 13, 13, 15, 69},
    {1, 1, 3, 13, 7, 35, 63},
    {1, 3, 5, 9, 1, 25, 53},
    {1, 3, 1, 13, 9, 35, 107},
    {1, 3, 1, 5, 27, 61, 31},
    {1, 1, 5, 11, 19, 41, 61},
    {1, 3, 5, 3, 3, 13, 69},
    {1, 1, 7, 13, 1, 19, 1},
    {1, 3, 7, 5, 13, 19, 59},
    {1, 1, 3, 9, 25, 29, 41},
    {1, 3, 5, 13, 23, 1, 55},
    {1, 3, 7, 3, 13, 59, 17},
    {1, 3, 1, 3, 5, 53, 69},
    {1, 1, 5, 5, 23, 33, 13},
    {1, 1, 7, 7, 1, 61, 123},
    {1, 1, 7, 9, 13, 61, 49},
    {1, 3, 3, 5, 3, 55, 33},
}};

/// x to a power, modulo a polynomial over GF(2).
uint32_t power_of_x(int64_t exponent, uint32_t polynomial) {
  const auto times = [&](uint32_t a, uint32_t b) {
    uint32_t product = 0;
    for (int bit = floor_log2(polynomial); bit >= 0; --bit) {
      product = product << 1 ^ ((b >> bit & 1) != 0 ? a : 0);
      product = std::min(product, product ^ polynomial);
    }
    return product;
  };
  uint32_t power = 1;
  for (int bit = floor_log2(exponent); bit >= 0; --bit) power = times(times(power, power), (exponent >> bit & 1) + 1);
  return power;
}

std::vector<uint32_t> primitive_polynomials(int count) {
  std::vector<uint32_t> found;
  for (int degree = 1; std::ssize(found) < count; ++degree) {
    const int64_t period = (int64_t{1} << degree) - 1;
    const std::vector<int64_t> primes = fourier::prime_factors(period);
    for (uint32_t candidate = 1 << degree | 1; candidate < 2U << degree && std::ssize(found) < count; candidate += 2) {
      const auto repeats_early = [&](int64_t prime) { return power_of_x(period / prime, candidate) == 1; };
      if (power_of_x(period, candidate) == 1 && std::ranges::none_of(primes, repeats_early)) found.push_back(candidate);
    }
  }
  return found;
}

Value reversed_bits(Value x) {
  for (const auto& [shift, mask] : {std::pair{1, 0x55555555}, {2, 0x33333333}, {4, 0x0F0F0F0F}, {8, 0x00FF00FF}})
    x = (x & mask) << shift | (x >> shift & mask);
  return x << 16 | x >> 16;
}

}  // namespace

std::vector<uint32_t> sobol_directions(int dimensions) {
  std::vector<uint32_t> table(static_cast<size_t>(dimensions) * sobol_bits);
  const std::vector<uint32_t> polynomials = primitive_polynomials(dimensions - 1);
  // Beyond the published ones, any odd initial numbers make a Sobol sequence. These are the same everywhere.
  std::mt19937 arbitrary;  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (size_t dimension = 0; dimension < static_cast<size_t>(dimensions); ++dimension) {
    const auto direction = [&](int bit) -> uint32_t& {
      return table[bit * static_cast<size_t>(dimensions) + dimension];
    };
    const uint32_t polynomial = dimension > 0 ? polynomials[dimension - 1] : 0;
    const int degree = dimension > 0 ? floor_log2(polynomial) : sobol_bits;
    for (int bit = 0; bit < degree; ++bit) {
      const uint32_t initial = dimension == 0 ? 1
                               : dimension <= published_initial_numbers.size()
                                   ? published_initial_numbers[dimension - 1][bit]
                                   : arbitrary() | 1;
      direction(bit) = initial << (sobol_bits - 1 - bit);
    }
    for (int bit = degree; bit < sobol_bits; ++bit) {
      direction(bit) = direction(bit - degree) >> degree;
      for (int back = 1; back <= degree; ++back)
        direction(bit) ^= (polynomial >> (degree - back) & 1) * direction(bit - back);
    }
  }
  return table;
}

Value sobol_coordinate(const Value& number, FunctionRef<Value(int)> direction) {
  const Value gray = number ^ (number >> 1);
  Value coordinate = gray & 0;
  for (int bit = 0; bit < sobol_bits; ++bit) coordinate = coordinate ^ (direction(bit) * (gray >> bit & 1));
  return coordinate;
}

/// With the bits reversed, sums and products carry each bit's influence only in the right direction.
Value scramble(const Builder& k, const Value& coordinate, const Value& seed, const Index& dimension) {
  const std::array<Value, 4> keys = philox(k, {dimension, 0, 0, 0}, halves(seed));
  Value x = reversed_bits(coordinate);
  for (int round = 0; round < 4; ++round) {
    x = x + keys[round];
    x = x ^ (x * ((keys[(round + 1) % 4] >> 8) * 0x9E3779B9 << 1));
  }
  return reversed_bits(x);
}

}  // namespace treadle::kernels
