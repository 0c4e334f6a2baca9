#include "package/checks/built_in.h"

#include <algorithm>

#include <protozero/pbf_writer.hpp>

#include "base/error.h"
#include "package/manifest/types.h"

namespace treadle::package {
namespace {

using Writer = protozero::pbf_writer;

constexpr int64_t default_opset = 22;
/// Keeps an output's name apart from that of the input that it updates.
constexpr const char* output_mark = "'";

void write_attribute(Writer& node, const std::string& name, const jinja::Value& value) {
  const jinja::List items = value.is_list() ? value.list() : jinja::List(1, value);
  if (items.empty()) return;
  // The order of AttributeProto's fields and of its types.
  enum Kind : uint8_t { real, integer, text };
  const Kind kind = items[0].is_string() ? text : std::ranges::any_of(items, &jinja::Value::is_real) ? real : integer;
  const int field = (value.is_list() ? 7 : 2) + kind;
  Writer attribute(node, 5);
  attribute.add_string(1, name);
  for (const jinja::Value& item : items) {
    if (kind == real) attribute.add_float(field, static_cast<float>(item.number()));
    if (kind == integer) attribute.add_int64(field, item.integer());
    if (kind == text) attribute.add_string(field, item.string());
  }
  attribute.add_int32(20, field - 1);
}

void write_input(Writer& graph, const std::string& name, const PortType& type) {
  Writer value(graph, 11);
  value.add_string(1, name);
  Writer type_message(value, 2);
  Writer tensor(type_message, 1);
  tensor.add_int32(1, onnx_code(type.dtype));
  std::string shape;
  for (Writer dimensions(shape); const int64_t size : type.shape) Writer(dimensions, 1).add_int64(1, size);
  tensor.add_message(2, shape);
}

/// Up to the last one that the call has, with gaps for the others.
template <class Given>
void write_ports(Writer& node, int field, std::vector<std::string> names, const Given& given, std::string_view suffix) {
  while (!names.empty() && !given.contains(names.back())) names.pop_back();
  for (std::string& name : names) node.add_string(field, given.contains(name) ? name.append(suffix) : "");
}

std::string write_model(const Manifest& manifest, const Request& request) {
  const std::string domain = manifest.domain == "ai.onnx" ? "" : manifest.domain;
  std::string bytes;
  Writer model(bytes);
  model.add_int64(1, 10);
  Writer(model, 8).add_int64(2, domain.empty() ? manifest.since_version.value_or(default_opset) : default_opset);
  if (!domain.empty()) {
    Writer opset(model, 8);
    opset.add_string(1, domain);
    opset.add_int64(2, manifest.since_version.value_or(1));
  }
  Writer graph(model, 7);
  for (const auto& [name, type] : request.inputs) write_input(graph, name, type);
  for (const auto& [name, output] : request.outputs) Writer(graph, 12).add_string(1, name + output_mark);
  Writer node(graph, 1);
  write_ports(node, 1, manifest.inputs, request.inputs, "");
  write_ports(node, 2, manifest.outputs, request.outputs, output_mark);
  node.add_string(4, manifest.name);
  node.add_string(7, domain);
  for (const auto& [name, value] : request.attributes) write_attribute(node, name.string(), value);
  for (const auto& [name, value] : request.arguments)
    write_attribute(node, manifest.arguments.at(name.string()).onnx_name, value);
  node.commit();
  graph.commit();
  return bytes;
}

Model load_bytes(const std::string& bytes, const Device& device) {
  return Model::from_bytes(std::as_bytes(std::span(bytes)), {.device = device});
}

}  // namespace

BuiltInOperator::BuiltInOperator(const Manifest& manifest, const Request& request, const Device& device)
    : model_(load_bytes(write_model(manifest, request), device)) {}

NamedTensors BuiltInOperator::run(const NamedTensors& inputs) const {
  NamedTensors outputs;
  for (const auto& [name, tensor] : model_.run(inputs))
    outputs.emplace(name.substr(0, name.rfind(output_mark)), tensor);
  return outputs;
}

}  // namespace treadle::package
