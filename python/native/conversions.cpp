#include <nanobind/stl/string.h>

#include "arrays.h"
#include "treadle/error.h"

namespace treadle::python {
namespace {

/// What treadle._tensor registers. The references are never dropped, since Python may end first.
struct PackageHooks {
  nb::handle tensor_class;
  nb::handle handle_name;
  nb::handle native_tensor;
  nb::handle type_name;
  nb::handle native_device;
} hooks;

bool is_number(nb::handle object) {
  return PyFloat_Check(object.ptr()) || PyLong_Check(object.ptr()) || PyComplex_Check(object.ptr());
}

Literal integer_literal(nb::handle object) {
  if (int64_t value = 0; nb::try_cast(object, value)) return value;
  if (uint64_t value = 0; nb::try_cast(object, value)) return value;
  throw InvalidArgument(std::string(nb::str(object).c_str()) + " does not fit in 64 bits; make it a float");
}

}  // namespace

Tensor convert(nb::handle object, As<Tensor> /*unused*/) {
  const bool is_tensor = object.type().is(hooks.tensor_class);
  return nb::cast<const Tensor&>(is_tensor ? nb::getattr(object, hooks.handle_name) : hooks.native_tensor(object));
}

TensorLike convert(nb::handle object, As<TensorLike> /*unused*/) {
  return is_number(object) ? TensorLike(convert(object, As<Literal>())) : convert(object, As<Tensor>());
}

Literal convert(nb::handle object, As<Literal> /*unused*/) {
  PyObject* const raw = object.ptr();
  if (PyFloat_Check(raw)) return PyFloat_AsDouble(raw);
  if (PyBool_Check(raw)) return raw == Py_True;
  if (PyLong_Check(raw)) return integer_literal(object);
  if (PyComplex_Check(raw)) return std::complex(PyComplex_RealAsDouble(raw), PyComplex_ImagAsDouble(raw));
  const nb::object item = nb::hasattr(object, "item") ? object.attr("item")() : nb::none();
  if (!is_number(item)) throw InvalidArgument(std::string("expected a number, got ") + nb::inst_name(object).c_str());
  return convert(item, As<Literal>());
}

DType convert(nb::handle object, As<DType> /*unused*/) {
  return dtype_named(nb::cast<std::string>(hooks.type_name(object)));
}

Device convert(nb::handle object, As<Device> /*unused*/) {
  return nb::cast<const Device&>(hooks.native_device(object));
}

TensorOptions convert(nb::handle object, As<TensorOptions> /*unused*/) {
  return {convert(nb::object(object[0]), As<std::optional<DType>>()),
          convert(nb::object(object[1]), As<std::optional<Device>>())};
}

Axes convert(nb::handle object, As<Axes> /*unused*/) {
  return object.is_none() ? Axes() : Axes(convert(object, As<std::vector<int64_t>>()));
}

Subscript convert(nb::handle object, As<Subscript> /*unused*/) {
  if (is_integer(object) && !PyBool_Check(object.ptr())) return convert(object, As<int64_t>());
  if (object.is_none()) return NewAxis();
  if (object.is(nb::ellipsis())) return Ellipsis();
  if (PySlice_Check(object.ptr())) {
    const auto part = [&](const char* name) {
      return convert(nb::getattr(object, name), As<std::optional<int64_t>>());
    };
    return Slice{part("start"), part("stop"), part("step").value_or(1)};
  }
  const bool is_empty_list = PyList_Check(object.ptr()) && nb::len(object) == 0;
  return is_empty_list ? Tensor(std::vector<int64_t>(), {0}) : convert(object, As<Tensor>());
}

int64_t convert(nb::handle object, As<int64_t> /*unused*/) {
  // Like a slice's bounds in Python, an integer that is too large becomes the largest.
  const int64_t value = PyNumber_AsSsize_t(object.ptr(), nullptr);
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

double convert(nb::handle object, As<double> /*unused*/) { return static_cast<double>(nb::float_(object)); }
bool convert(nb::handle object, As<bool> /*unused*/) { return static_cast<bool>(nb::bool_(object)); }

std::string convert(nb::handle object, As<std::string> /*unused*/) {
  if (nb::bytes bytes; nb::try_cast(object, bytes)) return {bytes.c_str(), bytes.size()};
  return nb::cast<std::string>(nb::str(object));
}

NamedTensors convert(nb::handle object, As<NamedTensors> /*unused*/) {
  NamedTensors tensors;
  for (const auto& [name, tensor] : nb::cast<nb::dict>(object))
    tensors.emplace(convert(name, As<std::string>()), convert(tensor, As<Tensor>()));
  return tensors;
}

TensorFunction convert(nb::handle object, As<TensorFunction> /*unused*/) {
  const std::shared_ptr<PyObject> held(object.inc_ref().ptr(), [](PyObject* callable) {
    const nb::gil_scoped_acquire gil;
    Py_DECREF(callable);
  });
  return [held](const std::vector<Tensor>& arguments) {
    const nb::gil_scoped_acquire gil;
    return convert(nb::handle(held.get())(to_python(arguments)), As<std::vector<Tensor>>());
  };
}

bool is_integer(nb::handle object) {
  return PyLong_Check(object.ptr()) || (PyIndex_Check(object.ptr()) != 0 && !nb::hasattr(object, "__len__"));
}

nb::object to_python(const Tensor& tensor) { return hooks.tensor_class(nb::cast(tensor)); }

nb::object to_python(const std::vector<Tensor>& tensors) {
  nb::list items;
  for (const Tensor& tensor : tensors) items.append(to_python(tensor));
  return items;
}

nb::object to_python(const NamedTensors& tensors) {
  nb::dict items;
  for (const auto& [name, tensor] : tensors) items[nb::cast(name)] = to_python(tensor);
  return items;
}

nb::object to_python(const Shape& sizes) {
  nb::list items;
  for (const int64_t size : sizes) items.append(size);
  return nb::tuple(items);
}

nb::object to_python(const std::string& text) { return nb::cast(text); }
nb::object to_python(DType dtype) { return nb::cast(to_string(dtype)); }

void define_erased(nb::module_& module, const char* name, size_t arguments,
                   std::function<nb::object(const nb::args&)> call) {
  module.def(name, [name, arguments, call = std::move(call)](const nb::args& given) {
    if (given.size() != arguments) throw InternalError(std::string(name) + " got the wrong number of arguments");
    return call(given);
  });
}

void bind_conversions(nb::module_& module) {
  module.def("set_conversions", [](nb::object tensor_class, nb::object tensor, nb::object dtype, nb::object device) {
    hooks = {tensor_class.release(), PyUnicode_InternFromString("_handle"), tensor.release(), dtype.release(),
             device.release()};
  });
}

}  // namespace treadle::python
