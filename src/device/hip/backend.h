#pragma once

#include "device/registry.h"

namespace treadle::device::hip {

Backend backend();

}  // namespace treadle::device::hip
