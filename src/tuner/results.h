#pragma once

#include <optional>

#include "tuner/problem.h"

namespace treadle::tuner {

/// How far two right results that were rounded to `dtype` may differ, as a part of the largest magnitude.
double tolerance_for(DType dtype);

/// What `launch` writes over poisoned memory, on the host.
std::vector<Tensor> results_of(const Launch& launch);

/// Whether a wrong result could be told from these: they hold something besides NaN.
bool can_check_against(const std::vector<Tensor>& expected);

/// Why `actual` is wrong, if it is.
std::optional<std::string> find_difference(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected,
                                           double least_tolerance);

}  // namespace treadle::tuner
