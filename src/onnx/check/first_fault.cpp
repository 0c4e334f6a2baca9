#include "onnx/check/first_fault.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/scalar.h"
#include "onnx/check/compare.h"
#include "onnx/open.h"
#include "onnx/tensors.h"

namespace treadle::onnx {
namespace {

/// Only so many nodes' results are in memory at once.
constexpr size_t nodes_per_pass = 256;

/// A graph whose outputs are the values to examine, and what makes each.
struct Probe {
  Document document;
  std::vector<std::string> makers;
};

Probe expose_nodes(const Document& document, size_t first) {
  Probe probe{document};
  Graph& graph = probe.document.graph;
  graph.nodes.resize(std::min(graph.nodes.size(), first + nodes_per_pass));
  graph.outputs.clear();
  graph.intermediates.clear();
  for (const Node& node : std::span(graph.nodes).subspan(first)) {
    for (const std::string_view output : node.outputs) {
      if (output.empty()) continue;
      graph.outputs.push_back({output});
      probe.makers.push_back(to_string(node));
    }
  }
  return probe;
}

/// Takes what one value is on each device, and says what is wrong with it.
using Judge = FunctionRef<std::optional<std::string>(std::span<const Data>)>;

std::optional<Fault> examine(const Probe& probe, std::span<const ModelOptions> devices, std::span<const Data> inputs,
                             Judge judge) {
  std::vector<std::vector<Data>> results;
  for (const ModelOptions& options : devices) results.push_back(open_session(probe.document, options)->run(inputs));
  for (size_t i = 0; i < probe.makers.size(); ++i) {
    std::vector<Data> versions;
    for (std::vector<Data>& outputs : results) versions.push_back(std::move(outputs[i]));
    if (auto description = judge(versions))
      return Fault{probe.makers[i], std::string(probe.document.graph.outputs[i].name), std::move(*description)};
  }
  return std::nullopt;
}

std::optional<Fault> search(const Document& document, std::span<const ModelOptions> devices,
                            std::span<const Data> inputs, Judge judge) {
  for (size_t first = 0; first < document.graph.nodes.size(); first += nodes_per_pass) {
    if (auto fault = examine(expose_nodes(document, first), devices, inputs, judge)) return fault;
  }
  // Storing every result changes what is fused, and may hide the fault.
  return examine({document, {document.graph.outputs.size(), "the whole model, once its nodes are fused"}}, devices,
                 inputs, judge);
}

/// Empty unless the tensor holds floats that kernels compute with.
std::vector<double> reals_of(const Tensor& tensor) {
  if (!is_float(tensor.dtype()) || is_coded(tensor.dtype())) return {};
  const Tensor host = tensor.to_host();
  std::vector<double> reals(host.size());
  for (int64_t i = 0; i < host.size(); ++i) reals[i] = Scalar::read(host.dtype(), host.data(), i).to_double();
  return reals;
}

std::optional<std::string> describe_nans(std::span<const Data> versions) {
  for (const Tensor& tensor : versions[0].tensors) {
    const auto count = std::ranges::count_if(reals_of(tensor), [](double value) { return std::isnan(value); });
    if (count > 0) return formatted("{} of its {} values are NaN", count, tensor.size());
  }
  return std::nullopt;
}

double usual_tolerance(DType dtype) { return dtype == DType::f64 ? 1e-9 : dtype == DType::f32 ? 1e-3 : 3e-2; }

std::optional<std::string> describe_difference(const Data& actual, const Data& expected,
                                               std::optional<double> tolerance) {
  if (actual.tensors.size() != expected.tensors.size())
    return formatted("expected {} tensors, got {}", expected.tensors.size(), actual.tensors.size());
  for (size_t i = 0; i < actual.tensors.size(); ++i) {
    const Tensor reference = expected.tensors[i].to_host();
    double largest = 0;
    for (const double value : reals_of(reference)) {
      if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
    }
    const double allowed = largest * tolerance.value_or(usual_tolerance(reference.dtype()));
    if (auto difference = find_difference(to_array(actual.tensors[i]), to_array(reference), {0, allowed}))
      return difference;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Fault> find_first_nan(const Document& document, const ModelOptions& options,
                                    std::span<const Data> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (auto description = describe_nans(inputs.subspan(i, 1)))
      return Fault{"an input", std::string(document.graph.inputs[i].name), std::move(*description)};
  }
  return search(document, {&options, 1}, inputs, [](std::span<const Data> value) { return describe_nans(value); });
}

std::optional<Fault> find_first_difference(const Document& document, const ModelOptions& options,
                                           const ModelOptions& reference, std::span<const Data> inputs,
                                           std::optional<double> tolerance) {
  require(tolerance.value_or(0) >= 0, "a tolerance must be 0 or more, got {}", tolerance.value_or(0));
  return search(document, std::vector{options, reference}, inputs, [&](std::span<const Data> versions) {
    return describe_difference(versions[0], versions[1], tolerance);
  });
}

}  // namespace treadle::onnx
