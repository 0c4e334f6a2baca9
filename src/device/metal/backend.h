#pragma once

#include "device/registry.h"

namespace treadle::device::metal {

Backend backend();

}  // namespace treadle::device::metal
