#pragma once

#include "jinja/value.h"

namespace treadle::package {

/// The functions and constants of manifests and templates, but for `f16Ok`, which depends on the device.
const jinja::Scope& manifest_functions();

/// Whether it names one of those, or a namespace such as `shapes`.
bool is_reserved_name(std::string_view name);

}  // namespace treadle::package
