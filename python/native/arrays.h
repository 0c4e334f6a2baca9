#pragma once

#include <functional>
#include <utility>

#include "bindings.h"
#include "treadle/array/creation.h"
#include "treadle/array/indexing.h"
#include "treadle/autograd.h"
#include "treadle/random.h"

// Binds functions of tensors. They take and give the package's own objects, so that a Python function only has to put
// its arguments in order.
namespace treadle::python {

template <class T>
struct As {};

/// A tensor is anything that `as_tensor` takes, and a type or a device anything that names one.
Tensor convert(nb::handle object, As<Tensor>);
TensorLike convert(nb::handle object, As<TensorLike>);
Literal convert(nb::handle object, As<Literal>);
DType convert(nb::handle object, As<DType>);
Device convert(nb::handle object, As<Device>);
/// From a type and a device, either of which may be None.
TensorOptions convert(nb::handle object, As<TensorOptions>);
Axes convert(nb::handle object, As<Axes>);
Subscript convert(nb::handle object, As<Subscript>);
inline int convert(nb::handle object, As<int>) { return nb::cast<int>(object); }
int64_t convert(nb::handle object, As<int64_t>);
double convert(nb::handle object, As<double>);
bool convert(nb::handle object, As<bool>);
/// From text, or from the bytes of a path.
std::string convert(nb::handle object, As<std::string>);
NamedTensors convert(nb::handle object, As<NamedTensors>);
/// From a callable of a list. Any thread may call and drop the result.
TensorFunction convert(nb::handle object, As<TensorFunction>);

/// From its position among the enumerators.
template <class Enum>
  requires std::is_enum_v<Enum>
Enum convert(nb::handle object, As<Enum>) {
  return static_cast<Enum>(convert(object, As<int64_t>()));
}

template <class T>
std::optional<T> convert(nb::handle object, As<std::optional<T>>) {
  return object.is_none() ? std::nullopt : std::optional(convert(object, As<T>()));
}

template <class T>
std::pair<T, T> convert(nb::handle object, As<std::pair<T, T>>) {
  return {convert(nb::object(object[0]), As<T>()), convert(nb::object(object[1]), As<T>())};
}

/// One integer stands for a sequence of one.
bool is_integer(nb::handle object);

template <class T>
std::vector<T> convert(nb::handle object, As<std::vector<T>>) {
  if (is_integer(object)) return {convert(object, As<T>())};
  std::vector<T> items;
  for (const nb::handle item : object) items.push_back(convert(item, As<T>()));
  return items;
}

/// Set for a type that has a class of its own in the module.
template <class T>
constexpr bool is_bound = false;
template <>
inline constexpr bool is_bound<random::Generator> = true;

template <class T>
  requires is_bound<T>
T convert(nb::handle object, As<T>) {
  return nb::cast<T>(object);
}

template <class T>
  requires is_bound<T>
nb::object to_python(const T& object) {
  return nb::cast(object);
}

nb::object to_python(const Tensor& tensor);
nb::object to_python(const std::vector<Tensor>& tensors);
nb::object to_python(const NamedTensors& tensors);
nb::object to_python(const Shape& sizes);
nb::object to_python(const std::string& text);
/// Its name.
nb::object to_python(DType dtype);

void define_erased(nb::module_& module, const char* name, size_t arguments,
                   std::function<nb::object(const nb::args&)> call);

template <class Result, class... Parameters>
nb::object call_without_gil(Result (*function)(Parameters...), const std::remove_cvref_t<Parameters>&... arguments) {
  const auto call = [&] {
    const nb::gil_scoped_release released;
    return function(arguments...);
  };
  if constexpr (std::is_void_v<Result>) {
    call();
    return nb::none();
  } else {
    return to_python(call());
  }
}

/// Makes `function` a function of the module that takes all its arguments by position.
template <class Result, class... Parameters>
void define(nb::module_& module, const char* name, Result (*function)(Parameters...)) {
  define_erased(module, name, sizeof...(Parameters), [function](const nb::args& given) {
    return [&]<size_t... position>(std::index_sequence<position...>) {
      return call_without_gil(function, convert(given[position], As<std::remove_cvref_t<Parameters>>())...);
    }(std::index_sequence_for<Parameters...>());
  });
}

/// `call` is a method as a function of a handle.
template <auto method>
struct Method;

template <class Handle, class Result, class... Parameters, Result (Handle::*method)(Parameters...)>
struct Method<method> {
  static Result call(Handle handle, Parameters... arguments) { return (handle.*method)(arguments...); }
};

template <class Handle, class Result, class... Parameters, Result (Handle::*method)(Parameters...) const>
struct Method<method> {
  static std::remove_cvref_t<Result> call(const Handle& handle, Parameters... arguments) {
    return (handle.*method)(arguments...);
  }
};

void bind_conversions(nb::module_& module);

}  // namespace treadle::python
