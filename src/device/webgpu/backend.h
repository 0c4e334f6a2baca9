#pragma once

#include "device/registry.h"

namespace treadle::device::webgpu {

/// Its settings are `limits=default` and `shaders=FOLDER`.
Backend backend();

}  // namespace treadle::device::webgpu
