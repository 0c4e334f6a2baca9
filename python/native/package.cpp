#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "cancellation.h"
#include "treadle/package_tools.h"

namespace treadle::python {
namespace {

Package open_package(const nb::bytes& source, std::optional<int> version, const std::string& revision,
                     bool trust_remote_code, bool unsealed) {
  const std::string name(source.c_str(), source.size());
  const Interruptible interruptible;
  return Package::open(name, {.version = version,
                              .revision = revision,
                              .trust_remote_code = trust_remote_code,
                              .on_download = progress_bar(),
                              .unsealed = unsealed});
}

using JsonValues = std::map<std::string, std::string>;

PackageValues parse_values(const JsonValues& texts) {
  PackageValues values;
  for (const auto& [name, text] : texts) {
    // JSON has no infinity.
    const bool is_infinite = text == "Infinity" || text == "-Infinity";
    values.emplace(name, is_infinite ? PackageValue(std::stod(text)) : PackageValue::parse(text));
  }
  return values;
}

void make_package_call(PackageCall* call, const JsonValues& attributes, const JsonValues& arguments,
                       const JsonValues& tunables, const std::string& variant) {
  new (call) PackageCall{parse_values(attributes), parse_values(arguments), parse_values(tunables), {}, variant};
}

void request_output(PackageCall& call, const std::string& name, const std::optional<Tensor>& like,
                    const std::optional<Shape>& shape) {
  call.outputs[name] = {like ? std::optional(like->dtype()) : std::nullopt, shape};
}

nb::list explain_call(const PackageKernel& kernel, const NamedTensors& inputs, const PackageCall& call) {
  constexpr std::array statuses{"chosen", "eligible", "demoted", "rejected"};
  PortTypes types;
  for (const auto& [name, tensor] : inputs) types[name] = {tensor.dtype(), tensor.shape()};
  nb::list rows;
  for (const VariantVerdict& verdict : explain_variants(kernel.package(), types, call, WebGpuProfile(kernel.device())))
    rows.append(nb::make_tuple(verdict.variant, verdict.priority, statuses.at(static_cast<size_t>(verdict.status)),
                               verdict.reason));
  return rows;
}

}  // namespace

void bind_package(nb::module_& module) {
  nb::class_<Package>(module, "Package")
      .def_static("open", open_package, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg())
      .def("name", &Package::name)
      .def("inputs", &Package::inputs)
      .def("outputs", &Package::outputs)
      .def("variants", &Package::variants);

  nb::class_<PackageCall>(module, "PackageCall")
      .def("__init__", make_package_call)
      .def("request_output", request_output, nb::arg(), nb::arg().none(), nb::arg().none());

  nb::class_<PackageKernel>(module, "PackageKernel")
      .def(nb::init<Package, const Device&>())
      .def("run", &PackageKernel::operator(), WithoutGil())
      .def("explain", explain_call);
}

}  // namespace treadle::python
