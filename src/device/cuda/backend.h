#pragma once

#include "device/registry.h"

namespace treadle::device::cuda {

/// NVIDIA GPUs. `arch=sm_80` uses one as if it were that older kind; `overlap=0` makes each kernel start only once the
/// one before it has ended.
Backend backend();

}  // namespace treadle::device::cuda
