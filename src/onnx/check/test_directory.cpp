#include "onnx/check/test_directory.h"

#include <algorithm>
#include <filesystem>
#include <numeric>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "onnx/file/tensor_proto.h"
#include "onnx/tensors.h"

namespace treadle::onnx {
namespace {

namespace fs = std::filesystem;

bool is_file(const std::string& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

nlohmann::json read_json(const std::string& path) try {
  return nlohmann::json::parse(map_file(path).view, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
} catch (const nlohmann::json::exception& error) {
  const std::string_view reason = error.what();
  fail<FileError>("{} is not JSON: {}", path, reason.substr(reason.find("] ") + 2));
}

/// With the tensor's name, if it has one.
std::pair<std::string, Data> read_data(const std::string& path, const ValueType& type) {
  const SharedBytes file = map_file(path);
  return with_context(path, [&]() -> std::pair<std::string, Data> {
    ExternalData external(path);
    if (!type.is_sequence && !type.is_optional) {
      const Initializer tensor = read_tensor(file, external);
      return {std::string(tensor.name), {Datum::Kind::tensor, {to_tensor(tensor.array)}}};
    }
    const auto arrays = read_tensors(file, type, external);
    if (!arrays) return {};
    Data data{type.is_sequence ? Datum::Kind::sequence : Datum::Kind::tensor};
    for (const formats::Array& array : *arrays) data.tensors.push_back(to_tensor(array));
    return {"", data};
  });
}

DataSet read_data_set(const fs::path& folder, const Session& session) {
  const Graph& graph = session.document().graph;
  const auto file = [&](std::string_view kind, size_t number) {
    return (folder / formatted("{}_{}.pb", kind, number)).string();
  };
  // A file that does not name its input goes by its number, which counts inputs with defaults last.
  std::vector<size_t> order(graph.inputs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order,
                                [&](size_t i) { return session.is_required(i) || graph.inputs[i].type.is_optional; });

  DataSet set{folder.filename().string(), std::vector<Data>(order.size())};
  for (size_t i = 0; is_file(file("input", i)); ++i) {
    require<FileError>(i < order.size(), "{}: the model has only {} inputs", file("input", i), order.size());
    auto [name, data] = read_data(file("input", i), graph.inputs[order[i]].type);
    const auto named = std::ranges::find(graph.inputs, name, &ValueInfo::name);
    set.inputs[named != graph.inputs.end() ? named - graph.inputs.begin() : order[i]] = std::move(data);
  }
  for (size_t i = 0; is_file(file("output", i)); ++i) {
    require<FileError>(i < graph.outputs.size(), "{}: the model has only {} outputs", file("output", i),
                       graph.outputs.size());
    set.outputs.push_back(read_data(file("output", i), graph.outputs[i].type).second);
  }
  require<FileError>(!set.outputs.empty(), "{} is missing, so there is nothing to check", file("output", 0));
  return set;
}

}  // namespace

std::vector<DataSet> read_data_sets(const std::string& directory, const Session& session) {
  std::vector<DataSet> sets;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, error)) {
    if (entry.path().filename().string().starts_with("test_data_set_"))
      sets.push_back(read_data_set(entry.path(), session));
  }
  require<FileError>(!sets.empty(), "{} has no test_data_set_* folder", directory);
  std::ranges::sort(sets, {}, &DataSet::name);
  return sets;
}

Tolerance read_tolerance(const std::string& directory) {
  const std::string path = directory + "/data.json";
  Tolerance tolerance;
  if (!is_file(path)) return tolerance;
  const nlohmann::json settings = read_json(path);
  require<FileError>(settings.is_object(), "{} must hold a JSON object", path);
  for (const auto& [key, value] : {std::pair{"rtol", &tolerance.relative}, std::pair{"atol", &tolerance.absolute}}) {
    const auto entry = settings.find(key);
    if (entry == settings.end()) continue;
    require<FileError>(entry->is_number() && entry->get<double>() >= 0, "{}: {} must be a number, 0 or more", path,
                       key);
    *value = entry->get<double>();
  }
  return tolerance;
}

}  // namespace treadle::onnx
