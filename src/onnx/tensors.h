#pragma once

#include "formats/array.h"
#include "treadle/tensor.h"

namespace treadle::onnx {

/// A host tensor that shares the array's bytes if they are aligned.
Tensor to_tensor(const formats::Array& array);

/// Waits for the tensor's device, if it has one.
formats::Array to_array(const Tensor& tensor);

/// The same bytes as another type and shape.
Tensor reinterpret(const Tensor& tensor, DType dtype, treadle::Shape shape);

}  // namespace treadle::onnx
