#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace treadle::kernels {

/// Every family that has a choice of variants. The self-test has problems for each.
constexpr auto family_names = std::to_array<std::string_view>({"attention",
                                                               "attention_gradient",
                                                               "cholesky",
                                                               "conv",
                                                               "conv_weights",
                                                               "fft",
                                                               "histogram",
                                                               "lu",
                                                               "matmul",
                                                               "pool",
                                                               "qr",
                                                               "quantized",
                                                               "recurrent",
                                                               "reduce",
                                                               "reduce_part",
                                                               "scan",
                                                               "scatter",
                                                               "segments",
                                                               "sort",
                                                               "sparse_levels",
                                                               "sparse_product",
                                                               "suppress",
                                                               "triangular"});

inline bool is_family(std::string_view name) { return std::ranges::count(family_names, name) != 0; }

}  // namespace treadle::kernels
