#include "treadle/strings.h"

#include "base/error.h"
#include "onnx/tensors.h"
#include "runtime/array.h"

namespace treadle {

Tensor string_tensor(std::vector<std::string> strings, Shape shape) {
  const int64_t count = runtime::checked_bytes(DType::u8, shape);
  require(std::ssize(strings) == count, "a tensor of shape {} takes {} strings, got {}", shape, count, strings.size());
  return onnx::to_tensor({DType::string, std::move(shape), {}, std::move(strings)});
}

std::vector<std::string> strings_of(const Tensor& tensor) {
  require(tensor.dtype() == DType::string, "the tensor holds {}, not strings", tensor.dtype());
  return onnx::to_array(tensor).strings;
}

}  // namespace treadle
