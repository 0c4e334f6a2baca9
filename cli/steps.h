#pragma once

#include "json.h"
#include "treadle/model.h"

namespace treadle::cli {

/// `timed` adds each step's microseconds.
Json to_json(const std::vector<PlanStep>& steps, bool timed);

/// Such as "matmul=tiled".
std::string describe_variants(const PlanStep& step);

}  // namespace treadle::cli
