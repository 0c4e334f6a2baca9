#pragma once

#include <string>

#include "treadle/tensor.h"

namespace treadle {

/// Reads a .npy file, an ONNX `TensorProto` (.pb) or a .npz file of one array, to the host. Throws `FileError`.
TREADLE_API Tensor load_tensor(const std::string& path);

/// Reads every array of a .npz file, compressed or not, to the host.
TREADLE_API NamedTensors load_tensors(const std::string& path);

/// Writes a `TensorProto` if `path` ends in .pb, and otherwise a .npy file, whole or not at all. Only the first holds
/// the types that NumPy lacks.
TREADLE_API void save_tensor(const std::string& path, const Tensor& tensor);

}  // namespace treadle
