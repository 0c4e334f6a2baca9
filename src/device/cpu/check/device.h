#pragma once

#include "device/registry.h"

namespace treadle::device::cpu {

/// The device `cpu,check`. It stands in for a GPU, and throws `DeviceLost` at the first fault of a kernel: an access
/// that is out of bounds, misaligned or to unwritten memory, a race, a divergent barrier or a deadlock.
///
/// It takes the settings `level=minimal|ampere|hopper`, `subgroup=N` and `units=N`.
std::shared_ptr<Device> open_checking_device(Settings& settings);

}  // namespace treadle::device::cpu
