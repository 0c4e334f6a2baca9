#include "package/onnx_operator.h"

#include <algorithm>
#include <charconv>

#include "base/decimal.h"
#include "base/error.h"
#include "jinja/operators.h"
#include "onnx/file/document.h"
#include "package/call/primitives.h"
#include "package/call/runner.h"

namespace treadle::package {
namespace {

template <class T>
jinja::Value attribute_value(const T& content) {
  if constexpr (std::same_as<T, float>) {
    // The number that the model's author wrote, so that 0.1 reaches a template as 0.1.
    const std::string digits = formatted("{}", content);
    double written = content;
    read_decimal(digits, written);
    return jinja::retag_numbers(written);
  } else if constexpr (std::same_as<T, int64_t> || std::same_as<T, std::string_view>) {
    return content;
  } else if constexpr (requires { content.begin(); }) {
    jinja::List items;
    for (const auto& item : content) items.push_back(attribute_value(item));
    return items;
  } else {
    fail<Unsupported>("a kernel package takes numbers, strings and lists of them");
  }
}

/// All of the node's request but its inputs.
Request request_of(const onnx::Node& node, const Manifest& manifest) {
  require(node.inputs.size() <= manifest.inputs.size() && node.outputs.size() <= manifest.outputs.size(),
          "it has {} inputs and {} outputs, but the package has {} and {}", node.inputs.size(), node.outputs.size(),
          manifest.inputs, manifest.outputs);
  Request request;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (!node.outputs[i].empty()) request.outputs[manifest.outputs[i]] = {};
  }
  for (const onnx::Attribute& attribute : node.attributes) {
    const jinja::Value value = with_context(formatted("the attribute '{}'", attribute.name), [&] {
      return std::visit([](const auto& content) { return attribute_value(content); }, attribute.content);
    });
    const auto argument = std::ranges::find_if(
        manifest.arguments, [&](const auto& entry) { return entry.second.onnx_name == attribute.name; });
    if (argument == manifest.arguments.end()) {
      request.attributes.set(attribute.name, value);
    } else {
      const bool is_flag = argument->second.kind == ScalarKind::boolean;
      request.arguments.set(argument->first, is_flag ? jinja::is_true(value) : value);
    }
  }
  return request;
}

/// A manifest needs numbers, so each set of sizes gets a plan of its own.
onnx::Results trace_package(Runner& runner, Request request, onnx::Call& call) {
  const Manifest& manifest = runner.contents().manifest();
  PortValues inputs;
  for (size_t i = 0; i < manifest.inputs.size(); ++i) {
    if (!call.has(i)) continue;
    const graph::Value input = call.input(i);
    PortType& type = request.inputs[manifest.inputs[i]] = {input.dtype()};
    for (const sym::Expr& size : input.shape()) type.shape.push_back(graph::hints().fix(size));
    inputs[manifest.inputs[i]] = input;
  }
  const PortValues outputs = apply_plan(runner.load(request), inputs);
  onnx::Results results;
  for (const std::string& name : manifest.outputs)
    results.emplace_back(outputs.contains(name) ? outputs.at(name) : graph::Value());
  results.resize(call.output_count());
  return results;
}

}  // namespace

onnx::SuppliedOperators::Supplier supply_operators(const std::vector<Package>& packages, const Device& device) {
  std::map<std::string, std::shared_ptr<Runner>> runners;
  for (const Package& package : packages) {
    const bool is_new = runners.emplace(package.name(), std::make_shared<Runner>(package.contents(), device)).second;
    require(is_new, "two of the packages are of {}", package.name());
  }
  return [runners](const onnx::Node& node) -> std::shared_ptr<const onnx::Operator> {
    if (runners.empty()) return nullptr;
    const auto found = runners.find(formatted("{}.{}", node.domain.empty() ? "ai.onnx" : node.domain, node.type));
    if (found == runners.end()) return nullptr;
    const auto trace = [runner = found->second, request = request_of(node, found->second->contents().manifest())](
                           onnx::Call& call) { return trace_package(*runner, request, call); };
    return std::make_shared<const onnx::Operator>(onnx::Operator{trace});
  };
}

}  // namespace treadle::package
