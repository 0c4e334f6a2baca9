#include "treadle/model.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "cancellation.h"

namespace treadle::python {
namespace {

nb::object describe(const Dimension& dimension) {
  if (dimension.size) return nb::int_(*dimension.size);
  return dimension.name.empty() ? nb::none() : nb::cast(dimension.name);
}

nb::list describe(const std::vector<TensorInfo>& infos) {
  nb::list all;
  for (const TensorInfo& info : infos) {
    nb::list shape;
    for (const Dimension& dimension : info.shape.value_or(std::vector<Dimension>())) shape.append(describe(dimension));
    all.append(nb::make_tuple(info.name, info.dtype ? nb::cast(to_string(*info.dtype)) : nb::none(),
                              info.shape ? nb::object(nb::tuple(shape)) : nb::none(), info.required, info.is_sequence,
                              info.is_optional));
  }
  return all;
}

nb::tuple metadata_of(const Model& model) {
  const ModelMetadata& data = model.metadata();
  return nb::make_tuple(data.producer, data.graph_name, data.domain, data.description, data.version, data.properties);
}

Model load(const nb::bytes& path, ModelOptions options) {
  const std::string name(path.c_str(), path.size());
  options.on_download = progress_bar();
  const Interruptible released;
  return Model::load(name, options);
}

Model from_bytes(const nb::bytes& model, const ModelOptions& options) {
  const std::span bytes(static_cast<const std::byte*>(model.data()), model.size());
  const nb::gil_scoped_release released;
  return Model::from_bytes(bytes, options);
}

NamedTensors run(const Model& model, const NamedTensors& inputs, nb::handle cancelled) {
  const Interruptible released(cancelled);
  return model.run(inputs);
}

void prepare(const Model& model, const std::map<std::string, std::pair<int64_t, int64_t>>& bounds) {
  std::map<std::string, SizeRange> ranges;
  for (const auto& [name, range] : bounds) ranges[name] = {range.first, range.second};
  model.prepare(ranges);
}

}  // namespace

void bind_model(nb::module_& module) {
  nb::enum_<Precision>(module, "Precision")
      .value("f32", Precision::f32)
      .value("tf32", Precision::tf32)
      .value("f16", Precision::f16);

  nb::class_<ModelOptions>(module, "ModelOptions")
      .def("__init__",
           [](ModelOptions* options, const Device& device) { new (options) ModelOptions{.device = device}; })
      .def_rw("precision", &ModelOptions::precision)
      .def_rw("dimensions", &ModelOptions::dimensions)
      .def_rw("variants", &ModelOptions::variants)
      .def_rw("packages", &ModelOptions::packages)
      .def_rw("memory_limit", &ModelOptions::memory_limit);

  nb::class_<Fault>(module, "Fault")
      .def_ro("node", &Fault::node)
      .def_ro("value", &Fault::value)
      .def_ro("description", &Fault::description);

  nb::class_<KernelChoice>(module, "KernelChoice")
      .def_ro("family", &KernelChoice::family)
      .def_ro("variant", &KernelChoice::variant)
      .def_ro("configuration", &KernelChoice::configuration)
      .def_ro("configurations", &KernelChoice::configurations)
      .def_ro("applicable", &KernelChoice::applicable)
      .def_ro("source", &KernelChoice::source);

  nb::class_<PlanStep>(module, "PlanStep")
      .def_ro("operations", &PlanStep::operations)
      .def_ro("results", &PlanStep::results)
      .def_ro("nodes", &PlanStep::nodes)
      .def_ro("choices", &PlanStep::choices)
      .def_ro("launches", &PlanStep::launches)
      .def_ro("seconds", &PlanStep::seconds);

  using Long = nb::call_guard<Interruptible>;
  nb::class_<Model>(module, "Model")
      .def_static("load", load)
      .def_static("from_bytes", from_bytes)
      .def("inputs", [](const Model& model) { return describe(model.inputs()); })
      .def("outputs", [](const Model& model) { return describe(model.outputs()); })
      .def("metadata", metadata_of)
      .def("run", run, nb::arg("inputs"), nb::arg("cancelled") = nb::none())
      .def("prepare", prepare, Long())
      .def("inspect", &Model::inspect, Long())
      .def("steps", &Model::steps, Long())
      .def("profile", &Model::profile, Long())
      .def("find_nan", &Model::find_nan, Long())
      .def("find_difference", &Model::find_difference, nb::arg(), nb::arg(), nb::arg().none(), Long());
}

}  // namespace treadle::python
