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
namespace lazy {
struct Variable;
}

using Shape = std::vector<int64_t>;

/// An array on a device or on the host. Copies of a tensor share its elements.
///
/// The functions of treadle/array.h give tensors that are computed when they are first read, so that expressions fuse.
class TREADLE_API Tensor {
 public:
  /// A host tensor with a copy of `elements`.
  template <class T>
  Tensor(const std::vector<T>& elements, Shape shape)
      : Tensor(from_bytes(element_type<T>(), std::move(shape), elements.data(), elements.size() * sizeof(T))) {}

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
  /// Waits for the device, and writes `bytes()` bytes, in row-major order.
  void copy_to(void* destination) const;

  /// The first element, in the host's or the device's address space. Null on a device that has no addresses. The
  /// elements are row-major, except in a view, which has `strides`. From now on the tensor stays at this address, and
  /// work on it is queued at the call.
  const void* data() const;

  template <class T>
  std::vector<T> to_vector() const {
    require_dtype(element_type<T>());
    std::vector<T> elements(size());
    copy_to(elements.data());
    return elements;
  }

  /// For Treadle's own use.
  explicit Tensor(runtime::Array array);
  explicit Tensor(std::shared_ptr<lazy::Variable> variable) : variable_(std::move(variable)) {}
  /// The elements in row-major memory, for reading until the next assignment.
  const runtime::Array& array() const;
  const std::shared_ptr<lazy::Variable>& variable() const { return variable_; }

 private:
  template <class T>
  static constexpr DType element_type() {
    if constexpr (requires(T complex) { complex.imag(); }) {
      return sizeof(T) == 8 ? DType::c64 : DType::c128;
    } else {
      return dtype_of<T>();
    }
  }

  void require_dtype(DType expected) const;

  std::shared_ptr<lazy::Variable> variable_;
};

using NamedTensors = std::map<std::string, Tensor>;

}  // namespace treadle
