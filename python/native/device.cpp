#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"

namespace treadle::python {
namespace {

nb::dict describe(const DeviceInfo& info) {
  nb::dict fields;
  fields["name"] = info.name;
  fields["product"] = info.product;
  fields["driver"] = info.driver;
  fields["memory_bytes"] = info.memory_bytes;
  fields["is_software"] = info.is_software;
  fields["unavailable"] = info.unavailable;
  return fields;
}

nb::dict statistics_of(const Device& device) {
  const DeviceStatistics statistics = device.statistics();
  nb::dict fields;
  fields["bytes_in_use"] = statistics.bytes_in_use;
  fields["peak_bytes_in_use"] = statistics.peak_bytes_in_use;
  fields["bytes_cached"] = statistics.bytes_cached;
  fields["kernels_compiled"] = statistics.kernels_compiled;
  fields["kernels_read_from_cache"] = statistics.kernels_read_from_cache;
  fields["replays"] = statistics.replays;
  return fields;
}

Recording record(const Device& device, nb::handle work) {
  return device.record([&] {
    const nb::gil_scoped_acquire gil;
    work();
  });
}

}  // namespace

void bind_device(nb::module_& module) {
  nb::class_<Recording>(module, "Recording").def("replay", &Recording::replay, WithoutGil());

  nb::class_<Device>(module, "Device")
      .def(nb::init<std::string_view>(), WithoutGil())
      .def("info", [](const Device& device) { return describe(device.info()); })
      .def("is_same", [](const Device& device, const Device& other) { return device == other; })
      .def("capabilities", &Device::capabilities)
      .def("statistics", statistics_of)
      .def("synchronize", &Device::synchronize, WithoutGil())
      .def("release_memory", &Device::release_memory, WithoutGil())
      .def("record", record, WithoutGil());

  module.def("list_devices", [] {
    nb::list all;
    for (const DeviceInfo& info : list_devices()) all.append(describe(info));
    return all;
  });
}

}  // namespace treadle::python
