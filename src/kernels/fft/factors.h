#pragma once

#include <cstdint>
#include <vector>

namespace treadle::kernels::fourier {

/// In descending order; none for 1.
std::vector<int64_t> prime_factors(int64_t number);

/// The fewest factors, and at least `fewest` if there are that many, that are each prime or at most `limit`. They are
/// about equal, and in descending order.
std::vector<int64_t> balanced_factors(int64_t number, int64_t limit, size_t fewest = 1);

}  // namespace treadle::kernels::fourier
