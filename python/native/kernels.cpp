#include <nanobind/stl/array.h>
#include <nanobind/stl/string.h>

#include "arrays.h"
#include "treadle/error.h"
#include "treadle/wgsl_kernel.h"

namespace treadle::python {
namespace {

using Triple = std::array<int64_t, 3>;

Extent extent_of(const Triple& sizes) { return {sizes[0], sizes[1], sizes[2]}; }

/// Each is a tensor, bytes, or for PTX a number.
template <class Argument>
std::vector<Argument> kernel_arguments(nb::handle given) {
  std::vector<Argument> arguments;
  for (const nb::handle item : given) {
    if (nb::isinstance<nb::bytes>(item)) {
      const auto bytes = nb::borrow<nb::bytes>(item);
      const auto* first = static_cast<const std::byte*>(bytes.data());
      arguments.emplace_back(std::vector(first, first + bytes.size()));
      continue;
    }
    const TensorLike value = convert(item, As<TensorLike>());
    const auto from_number = [&]<class T>(T number) -> Argument {
      if constexpr (std::is_constructible_v<Argument, Number> && std::is_arithmetic_v<T>) {
        return Argument(Number(number));
      } else {
        throw InvalidArgument("argument " + std::to_string(arguments.size()) + " cannot be such a number");
      }
    };
    arguments.push_back(value.tensor() != nullptr ? *value.tensor() : std::visit(from_number, value.literal()->value));
  }
  return arguments;
}

void launch_ptx(const PtxKernel& kernel, const Triple& grid, const Triple& block, const Triple& cluster,
                int64_t shared_bytes, bool cooperative, nb::handle given) {
  const auto arguments = kernel_arguments<PtxArgument>(given);
  const nb::gil_scoped_release released;
  kernel.launch({extent_of(grid), extent_of(block), extent_of(cluster), shared_bytes, cooperative}, arguments);
}

void launch_wgsl(const WgslKernel& kernel, const Triple& workgroups, nb::handle given) {
  const auto arguments = kernel_arguments<WgslArgument>(given);
  const nb::gil_scoped_release released;
  kernel.launch(extent_of(workgroups), arguments);
}

}  // namespace

void bind_kernels(nb::module_& module) {
  nb::class_<PtxKernel>(module, "PtxKernel")
      .def(nb::init<const Device&, const std::string&, const std::string&>(), WithoutGil())
      .def("launch", launch_ptx);
  nb::class_<WgslKernel>(module, "WgslKernel")
      .def(nb::init<const Device&, const std::string&>(), WithoutGil())
      .def("launch", launch_wgsl);
}

}  // namespace treadle::python
