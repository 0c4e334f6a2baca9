#pragma once

#include "device/device.h"

namespace treadle::testing {

/// `emulator`, which also passes the kernels that it loads through ptxas, so that what runs on it without a GPU is
/// known to assemble cleanly for one. A full run takes every kernel, as does one that keeps its PTX; others take a
/// sample.
std::shared_ptr<device::Device> with_ptxas(std::shared_ptr<device::Device> emulator);

}  // namespace treadle::testing
