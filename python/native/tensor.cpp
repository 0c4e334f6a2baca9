#include <map>

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "treadle/error.h"
#include "treadle/strings.h"

namespace treadle::python {
namespace {

template <class Byte>
using Bytes = nb::ndarray<Byte, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

void require_size(const Tensor& tensor, size_t bytes) {
  if (static_cast<size_t>(tensor.bytes()) != bytes) throw InternalError("an array and its tensor differ in size");
}

Tensor borrow_bytes(const std::string& dtype, Shape shape, const Bytes<const uint8_t>& bytes) {
  Tensor tensor =
      Tensor::borrow(dtype_named(dtype), std::move(shape), bytes.data(), std::make_shared<Bytes<const uint8_t>>(bytes));
  require_size(tensor, bytes.size());
  return tensor;
}

void copy_to(const Tensor& tensor, const Bytes<uint8_t>& destination) {
  require_size(tensor, destination.size());
  tensor.copy_to(destination.data());
}

}  // namespace

DType dtype_named(const std::string& name) {
  static const auto by_name = [] {
    std::map<std::string, DType> all;
    for (int i = 0; i < static_cast<int>(DType::string); ++i) all[to_string(DType(i))] = DType(i);
    return all;
  }();
  const auto found = by_name.find(name);
  if (found == by_name.end()) throw InvalidArgument("a tensor cannot hold " + name);
  return found->second;
}

void bind_tensor(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def_static("borrow", borrow_bytes)
      .def_static("from_strings", string_tensor)
      .def("strings", strings_of)
      .def("dtype", [](const Tensor& tensor) { return to_string(tensor.dtype()); })
      .def("shape", &Tensor::shape)
      .def("bytes", &Tensor::bytes)
      .def("device", &Tensor::device)
      .def(
          "address", [](const Tensor& tensor) { return reinterpret_cast<uintptr_t>(tensor.data()); }, WithoutGil())
      .def("to", &Tensor::to, WithoutGil())
      .def("to_host", &Tensor::to_host, WithoutGil())
      .def("copy_to", copy_to, WithoutGil());
}

}  // namespace treadle::python
