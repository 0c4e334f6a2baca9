#pragma once

#include "device/registry.h"

namespace treadle::device::cpu {

std::vector<Description> enumerate();

/// Takes the settings `threads=N`, `isa=avx512|avx2|baseline`, and `check`, which opens the checking device instead.
std::shared_ptr<Device> open(int ordinal, Settings& settings);

}  // namespace treadle::device::cpu
