#pragma once

#include <nanobind/nanobind.h>

#include "treadle/tensor.h"

// The private module under the Python package. python/treadle/_native.pyi gives its types.
namespace treadle::python {

namespace nb = nanobind;

/// Anything that may wait for a device or for its lock must let go of the interpreter first.
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

/// Throws for a name that is not NumPy's for a type of tensor.
DType dtype_named(const std::string& name);

void bind_arrays(nb::module_& module);
void bind_blas(nb::module_& module);
void bind_linalg(nb::module_& module);
void bind_sparse(nb::module_& module);
void bind_kernels(nb::module_& module);
void bind_device(nb::module_& module);
void bind_tensor(nb::module_& module);
void bind_address(nb::module_& module);
void bind_numerics(nb::module_& module);
void bind_dlpack(nb::module_& module);
void bind_language_model(nb::module_& module);
void bind_model(nb::module_& module);
void bind_nn(nb::module_& module);
void bind_training(nb::module_& module);
void bind_tuning(nb::module_& module);
void bind_package(nb::module_& module);

}  // namespace treadle::python
