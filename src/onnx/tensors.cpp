#include "onnx/tensors.h"

#include <algorithm>

#include "base/error.h"
#include "runtime/array.h"

namespace treadle::onnx {
namespace {

using Strings = std::vector<std::string>;

/// A tensor of strings has no bytes, only an owner. This marks the owners that really are strings.
struct StringsDeleter : std::default_delete<const Strings> {};

}  // namespace

Tensor to_tensor(const formats::Array& array) {
  if (array.dtype == DType::string) {
    const std::shared_ptr<const Strings> strings(new Strings(array.strings), StringsDeleter());
    return Tensor::borrow(array.dtype, array.shape, nullptr, strings);
  }
  const std::string_view bytes = array.bytes.view;
  const bool is_aligned = reinterpret_cast<uintptr_t>(bytes.data()) % std::max(byte_width(array.dtype), 1) == 0;
  return is_aligned ? Tensor::borrow(array.dtype, array.shape, bytes.data(), array.bytes.owner)
                    : Tensor::from_bytes(array.dtype, array.shape, bytes.data(), bytes.size());
}

formats::Array to_array(const Tensor& tensor) {
  if (tensor.dtype() != DType::string) return {tensor.dtype(), tensor.shape(), tensor.to_host().array().host};
  const std::shared_ptr<const void>& owner = tensor.array().host.owner;
  require(std::get_deleter<StringsDeleter>(owner) != nullptr,
          "strings must come from string_tensor, and stay on the host");
  return {DType::string, tensor.shape(), {}, *static_cast<const Strings*>(owner.get())};
}

Tensor reinterpret(const Tensor& tensor, DType dtype, treadle::Shape shape) {
  runtime::Array array = tensor.array();
  array.dtype = dtype;
  array.shape = std::move(shape);
  return Tensor(std::move(array));
}

}  // namespace treadle::onnx
