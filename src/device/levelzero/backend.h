#pragma once

#include "device/registry.h"

namespace treadle::device::levelzero {

Backend backend();

}  // namespace treadle::device::levelzero
