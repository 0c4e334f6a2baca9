#pragma once

#include "device/cuda/driver.h"
#include "device/program.h"

namespace treadle::device::cuda {

/// The copy engine's description of a tensor in the buffer at `buffer`.
EncodedTensorMap encode_tensor_map(const ir::TensorMapLayout& layout, DType dtype, Pointer buffer,
                                   const sym::Bindings& values);

}  // namespace treadle::device::cuda
