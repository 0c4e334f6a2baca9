#include "onnx/tensors.h"

#include <algorithm>

#include "base/error.h"
#include "runtime/array.h"

namespace treadle::onnx {

Tensor to_tensor(const formats::Array& array) {
  require<Unsupported>(array.dtype != DType::string, "string tensors are not supported");
  const std::string_view bytes = array.bytes.view;
  const bool is_aligned = reinterpret_cast<uintptr_t>(bytes.data()) % std::max(byte_width(array.dtype), 1) == 0;
  return is_aligned ? Tensor::borrow(array.dtype, array.shape, bytes.data(), array.bytes.owner)
                    : Tensor::from_bytes(array.dtype, array.shape, bytes.data(), bytes.size());
}

formats::Array to_array(const Tensor& tensor) {
  return {tensor.dtype(), tensor.shape(), tensor.to_host().array().host};
}

Tensor reinterpret(const Tensor& tensor, DType dtype, treadle::Shape shape) {
  runtime::Array array = tensor.array();
  array.dtype = dtype;
  array.shape = std::move(shape);
  return Tensor(std::move(array));
}

}  // namespace treadle::onnx
