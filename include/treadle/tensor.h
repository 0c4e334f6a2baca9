#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "treadle/device.h"
#include "treadle/dtype.h"

namespace treadle {

namespace runtime {
struct Array;
}

using Shape = std::vector<int64_t>;

/// A dense, row-major array on a device or on the host. Copies of a tensor share its elements.
class TREADLE_API Tensor {
 public:
  /// A host tensor with a copy of `elements`.
  template <class T>
  Tensor(const std::vector<T>& elements, Shape shape)
      : Tensor(from_bytes(dtype_of<T>(), std::move(shape), elements.data(), elements.size() * sizeof(T))) {}

  /// A host tensor with a copy of the bytes.
  static Tensor from_bytes(DType dtype, Shape shape, const void* data, size_t bytes);
  /// A host tensor over memory that stays valid as long as `owner` lives.
  static Tensor borrow(DType dtype, Shape shape, const void* data, std::shared_ptr<const void> owner);
  /// A device tensor whose elements are not set.
  static Tensor empty(DType dtype, Shape shape, const Device& device);

  DType dtype() const;
  const Shape& shape() const;
  int64_t size() const;
  int64_t bytes() const;
  /// Nothing for a host tensor.
  std::optional<Device> device() const;

  /// These copy, unless the tensor is there already. `to_host` waits for the device.
  Tensor to(const Device& device) const;
  Tensor to_host() const;
  /// Waits for the device, and writes `bytes()` bytes.
  void copy_to(void* destination) const;

  /// The first element, in the host's or the device's address space. Null on a device that has no addresses.
  const void* data() const;

  template <class T>
  std::vector<T> to_vector() const {
    require_dtype(dtype_of<T>());
    std::vector<T> elements(size());
    copy_to(elements.data());
    return elements;
  }

  /// For Treadle's own use.
  explicit Tensor(runtime::Array array);
  const runtime::Array& array() const { return *array_; }

 private:
  void require_dtype(DType expected) const;

  std::shared_ptr<const runtime::Array> array_;
};

using NamedTensors = std::map<std::string, Tensor>;

}  // namespace treadle
