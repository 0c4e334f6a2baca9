#include <algorithm>
#include <bit>

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "treadle/array/indexing.h"
#include "treadle/error.h"
#include "treadle/memory.h"
#include "treadle/stream.h"

namespace treadle::python {
namespace {

using Imported = nb::ndarray<nb::ro>;

struct TypeCode {
  DType dtype;
  uint8_t code;
};

// DLPack's DLDataTypeCode. It tells types of one code apart by their width.
constexpr TypeCode type_codes[] = {
    {DType::i8, 0},        {DType::i16, 0},         {DType::i32, 0},     {DType::i64, 0},         {DType::u8, 1},
    {DType::u16, 1},       {DType::u32, 1},         {DType::u64, 1},     {DType::f16, 2},         {DType::f32, 2},
    {DType::f64, 2},       {DType::bf16, 4},        {DType::c64, 5},     {DType::c128, 5},        {DType::boolean, 6},
    {DType::f8e4m3fn, 10}, {DType::f8e4m3fnuz, 11}, {DType::f8e5m2, 12}, {DType::f8e5m2fnuz, 13}, {DType::f8e8m0, 14},
};

nb::dlpack::dtype encode(TypeCode type) { return {type.code, static_cast<uint8_t>(bit_width(type.dtype)), 1}; }

nb::dlpack::dtype dlpack_type_of(DType dtype) {
  const auto* found = std::ranges::find(type_codes, dtype, &TypeCode::dtype);
  if (found == std::end(type_codes)) throw Unsupported(to_string(dtype) + " cannot cross by DLPack; use numpy()");
  return encode(*found);
}

DType dtype_of_array(const Imported& array) {
  const auto* found = std::ranges::find(type_codes, array.dtype(), encode);
  if (found != std::end(type_codes)) return found->dtype;
  throw Unsupported("a tensor cannot hold DLPack's type " + std::to_string(array.dtype().code) + " of " +
                    std::to_string(array.dtype().bits) + " bits");
}

Shape dense_shape_of(const Imported& array) {
  int64_t stride = 1;
  for (size_t axis = array.ndim(); axis-- > 0 && array.size() > 0;) {
    if (array.shape(axis) > 1 && array.stride(axis) != stride) {
      throw InvalidArgument("a tensor that crosses by DLPack must be dense and row-major; make it contiguous first");
    }
    stride *= static_cast<int64_t>(array.shape(axis));
  }
  return {array.shape_ptr(), array.shape_ptr() + array.ndim()};
}

Tensor import_from_host(const Imported& array) {
  return Tensor::borrow(dtype_of_array(array), dense_shape_of(array), array.data(), std::make_shared<Imported>(array));
}

/// Keeps another library from reusing its memory while our queued work may still read it.
class Loan {
 public:
  Loan(Imported array, Device device) : array_(std::move(array)), device_(std::move(device)) {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

  ~Loan() {
    if (!nb::is_alive()) return;
    // This thread may or may not hold the interpreter's lock, and must not hold it while it waits.
    const nb::gil_scoped_acquire acquired;
    const nb::gil_scoped_release released;
    try {
      Event(device_).wait();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the device's next use reports its loss.
    }
  }

 private:
  Imported array_;
  Device device_;
};

/// Kernels need aligned memory, so an array that starts in the middle of another is copied.
Tensor import_from_cuda(const Imported& array, const Device& device) {
  const DType dtype = dtype_of_array(array);
  const Shape shape = dense_shape_of(array);
  const auto loan = std::make_shared<Loan>(array, device);
  auto* const first = static_cast<char*>(const_cast<void*>(array.data()));
  const size_t misalignment = std::bit_cast<uintptr_t>(first) % 16;
  if (misalignment == 0) return wrap_device_memory(dtype, shape, first, device, loan);

  const Tensor aligned = Tensor::empty(dtype, shape, device);
  const Region bytes{.rows = 1, .columns = aligned.bytes(), .from_column = static_cast<int64_t>(misalignment)};
  copy_2d(wrap_device_memory(DType::u8, {1, bytes.from_column + bytes.columns}, first - misalignment, device, loan),
          wrap_device_memory(DType::u8, {1, bytes.columns}, const_cast<void*>(aligned.data()), device), bytes);
  return aligned;
}

/// From the fields of `__cuda_array_interface__`. The strides are in elements, and a stream of 0 needs no waiting for.
Tensor import_from_cuda_address(nb::handle owner, uintptr_t address, const std::string& dtype,
                                const std::vector<size_t>& shape, const Shape& steps, const Device& device,
                                uintptr_t stream) {
  if (!steps.empty() && steps.size() != shape.size()) throw InvalidArgument("the strides do not go with the shape");
  const Imported array(std::bit_cast<const void*>(address), shape.size(), shape.data(), owner,
                       steps.empty() ? nullptr : steps.data(), dlpack_type_of(dtype_named(dtype)));
  const nb::gil_scoped_release released;
  if (stream != 0) Event(on_cuda_stream(device, std::bit_cast<CUstream_st*>(stream))).precede(device);
  return import_from_cuda(array, device);
}

/// Work on `stream` waits for ours, and the memory is not reused before that work is done.
Tensor lend(const Tensor& tensor, uintptr_t stream) {
  return lend_to_cuda_stream(tensor, std::bit_cast<CUstream_st*>(stream));
}

/// That may wait for the GPU, whose queued work may call back into Python.
void drop_tensor(void* tensor) noexcept {
  std::optional<nb::gil_scoped_release> released;
  if (nb::is_alive()) released.emplace();
  delete static_cast<Tensor*>(tensor);
}

/// An object whose `__dlpack__` gives the tensor's memory.
template <class... Qualifiers>
nb::ndarray<nb::array_api, Qualifiers...> view_of(const Tensor& tensor, int device_type, int device_id) {
  const std::vector<size_t> shape(tensor.shape().begin(), tensor.shape().end());
  const nb::dlpack::dtype dtype = dlpack_type_of(tensor.dtype());
  const Shape steps = strides(tensor);
  const void* const first = [&] {
    const nb::gil_scoped_release released;
    return tensor.data();
  }();
  return {const_cast<void*>(first),
          shape.size(),
          shape.data(),
          nb::capsule(new Tensor(tensor), drop_tensor),
          steps.data(),
          dtype,
          device_type,
          device_id};
}

}  // namespace

void bind_dlpack(nb::module_& module) {
  module.def("import_from_host", import_from_host);
  module.def("import_from_cuda", import_from_cuda, WithoutGil());
  module.def("import_from_cuda_address", import_from_cuda_address);
  module.def("writable_view", view_of<>);
  module.def("read_only_view", view_of<nb::ro>);
  module.def(
      "cuda_stream", [](const Device& device) { return std::bit_cast<uintptr_t>(cuda_stream(device)); }, WithoutGil());
  module.def("lend", lend, WithoutGil());
}

}  // namespace treadle::python
