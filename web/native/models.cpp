#include <algorithm>

#include <malloc.h>

#include "protocol.h"
#include "treadle/model.h"

namespace treadle::web {
namespace {

Json to_json(const DeviceInfo& info) {
  return {{"name", info.name},
          {"product", info.product},
          {"isSoftware", info.is_software},
          {"unavailable", info.unavailable}};
}

Json to_json(const std::vector<TensorInfo>& values) {
  Json all = Json::array();
  for (const TensorInfo& value : values) {
    Json shape = Json::array();
    for (const Dimension& axis : value.shape.value_or(std::vector<Dimension>()))
      shape.push_back(axis.size ? Json(*axis.size) : Json(axis.name));
    all.push_back({{"name", value.name},
                   {"isTensor", !value.is_sequence},
                   {"required", value.required},
                   {"type", value.dtype ? to_string(*value.dtype) : "float32"},
                   {"shape", shape}});
  }
  return all;
}

Json devices(const Json& /*request*/) {
  Json all = Json::array();
  for (const DeviceInfo& info : list_devices()) all.push_back(to_json(info));
  return all;
}

Json open_device(const Json& request) { return to_json(Device(request.at("device").get<std::string>()).info()); }

Json memory_usage(const Json& request) {
  const DeviceStatistics statistics = Device(request.at("device").get<std::string>()).statistics();
  return {{"heap", mallinfo().uordblks}, {"device", statistics.bytes_in_use + statistics.bytes_cached}};
}

Json load_model(const Json& request) {
  const ModelOptions options{.device = request.at("device").get<std::string>(), .dimensions = request.at("dimensions")};
  const Model model = request.contains("files")
                          ? Model::load(Folder(request["files"]).path(request["files"].at(0).at(0)), options)
                          : Model::from_bytes(bytes_in(request.at("model")), options);
  return {{"inputs", to_json(model.inputs())}, {"outputs", to_json(model.outputs())}, {"id", keep(model)}};
}

Json run_model(const Json& request) {
  const auto& model = kept<Model>(request.at("id"));
  const auto lists = [&](const char* list, const std::string& name) {
    const bool is_in_sequence = std::ranges::count(model.outputs(), name, &TensorInfo::name) == 0;
    return std::ranges::count(request.at(list), Json(is_in_sequence ? name.substr(0, name.rfind('[')) : name)) != 0;
  };
  NamedTensors outputs = model.run(tensors_in(request.at("inputs")));
  std::erase_if(outputs, [&](const auto& output) { return lists("unwanted", output.first); });
  return web::to_json(outputs, [&](const std::string& name) { return lists("staying", name); });
}

Json profile_model(const Json& request) {
  Json steps = Json::array();
  for (const PlanStep& step : kept<Model>(request.at("id")).profile(tensors_in(request.at("inputs")))) {
    Json variants = Json::array();
    for (const KernelChoice& choice : step.choices) variants.push_back(choice.family + ": " + choice.variant);
    steps.push_back({{"operations", step.operations},
                     {"results", step.results},
                     {"nodes", step.nodes},
                     {"variants", variants},
                     {"launches", step.launches},
                     {"seconds", step.seconds}});
  }
  return steps;
}

}  // namespace

Operations model_operations() {
  return {{"devices", devices},      {"openDevice", open_device}, {"memoryUsage", memory_usage},
          {"loadModel", load_model}, {"runModel", run_model},     {"profileModel", profile_model}};
}

}  // namespace treadle::web
