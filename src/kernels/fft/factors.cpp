#include "kernels/fft/factors.h"

#include <algorithm>

namespace treadle::kernels::fourier {

std::vector<int64_t> prime_factors(int64_t number) {
  std::vector<int64_t> primes;
  for (int64_t divisor = 2; divisor * divisor <= number; ++divisor) {
    for (; number % divisor == 0; number /= divisor) primes.push_back(divisor);
  }
  if (number > 1) primes.push_back(number);
  std::ranges::reverse(primes);
  return primes;
}

std::vector<int64_t> balanced_factors(int64_t number, int64_t limit, size_t fewest) {
  const std::vector<int64_t> primes = prime_factors(number);
  for (size_t count = std::max<size_t>(std::min(fewest, primes.size()), 1);; ++count) {
    std::vector<int64_t> factors(count, 1);
    bool fits = true;
    for (const int64_t prime : primes) {
      int64_t& least = *std::ranges::min_element(factors);
      fits = fits && (least == 1 || least * prime <= limit);
      least *= prime;
    }
    std::ranges::sort(factors, std::greater());
    if (fits) return factors;
  }
}

}  // namespace treadle::kernels::fourier
