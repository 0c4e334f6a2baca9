#pragma once

#include "jinja/value.h"
#include "treadle/package_tools.h"

namespace treadle::package {

/// What expressions know as `device`.
jinja::Value device_namespace(const WebGpuProfile& profile);

}  // namespace treadle::package
