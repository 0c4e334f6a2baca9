#pragma once

#include "package/call/plan.h"

namespace treadle::package {

/// The compiler's report on a rendered shader, led by the template line that it is about.
std::string describe_shader_error(const Contents& contents, const Plan::Shader& shader, std::string_view report);

}  // namespace treadle::package
