// CUDA memory that the caller names by its address, as in ONNX Runtime's I/O binding.

#include <bit>

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "treadle/memory.h"
#include "treadle/stream.h"

namespace treadle::python {
namespace {

/// Bytes as the end of a row that starts where tensors may.
struct ByteRow {
  Tensor row;
  int64_t column;
};

ByteRow bytes_at(uintptr_t address, int64_t count, const Device& device) {
  const auto column = static_cast<int64_t>(address % 16);
  return {wrap_device_memory(DType::u8, {1, column + count}, std::bit_cast<void*>(address - column), device), column};
}

/// The owner's work on the default stream comes first.
void copy_bytes(uintptr_t from, uintptr_t to, int64_t count, const Device& device) {
  if (count == 0) return;
  Event(on_cuda_stream(device, nullptr)).precede(device);
  const ByteRow source = bytes_at(from, count, device);
  const ByteRow target = bytes_at(to, count, device);
  copy_2d(source.row, target.row,
          {.rows = 1, .columns = count, .from_column = source.column, .to_column = target.column});
}

Tensor read_cuda_memory(uintptr_t address, const std::string& dtype, const Shape& shape, const Device& device) {
  Tensor tensor = Tensor::empty(dtype_named(dtype), shape, device);
  copy_bytes(address, std::bit_cast<uintptr_t>(tensor.data()), tensor.bytes(), device);
  return tensor;
}

void write_cuda_memory(uintptr_t address, const Tensor& tensor, const Device& device) {
  const Tensor moved = tensor.to(device);
  copy_bytes(std::bit_cast<uintptr_t>(moved.data()), address, moved.bytes(), device);
}

}  // namespace

void bind_address(nb::module_& module) {
  module.def("read_cuda_memory", read_cuda_memory, WithoutGil());
  module.def("write_cuda_memory", write_cuda_memory, WithoutGil());
  module.def("copy_into", [](const Tensor& to, const Tensor& from) { copy(from, to); }, WithoutGil());
}

}  // namespace treadle::python
