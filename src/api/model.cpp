#include "treadle/model.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/fork.h"
#include "base/memory_budget.h"
#include "graph/steps.h"
#include "onnx/check/first_fault.h"
#include "onnx/open.h"

namespace treadle {
namespace {

using onnx::Data;
using Kind = onnx::Datum::Kind;

TensorInfo describe(const onnx::ValueInfo& value, const std::map<std::string, int64_t>& fixed) {
  TensorInfo info{.name = std::string(value.name), .dtype = value.type.dtype, .is_sequence = value.type.is_sequence};
  const auto dimensions = onnx::dimensions_of(value, fixed);
  if (!dimensions) return info;
  info.shape.emplace();
  for (size_t axis = 0; axis < dimensions->size(); ++axis) {
    const auto* size = std::get_if<int64_t>(&(*dimensions)[axis]);
    info.shape->push_back(
        {size != nullptr ? std::optional(*size) : std::nullopt, std::string((*value.type.shape)[axis].name)});
  }
  return info;
}

ModelMetadata metadata_of(const onnx::Document& document) {
  ModelMetadata metadata{std::string(document.producer), std::string(document.graph.name), std::string(document.domain),
                         std::string(document.description), document.version};
  metadata.properties.insert(document.properties.begin(), document.properties.end());
  return metadata;
}

std::string describe_ending(const onnx::Ending& ending) {
  if (ending.host_work) return formatted("host: runs {}\n", *ending.host_work->label);
  if (ending.question) return "host: reads a tensor that decides a shape or a branch\n";
  return ending.rows_to_stack ? "copy: stacks a loop's outputs\n" : "host: goes round a loop\n";
}

}  // namespace

struct Model::State {
  ModelOptions options;
  MemoryBudget budget;
  std::unique_ptr<onnx::Session> session;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  ModelMetadata metadata;
  std::map<std::string_view, size_t> input_positions;

  State(std::string_view source, FunctionRef<onnx::Document()> read, const ModelOptions& given)
      : options(given), budget(options.memory_limit) {
    const auto entered = enter();
    options.on_download = nullptr;
    onnx::Document document = read();
    session = with_context(source, [&] { return onnx::open_session(std::move(document), options); });
    metadata = metadata_of(session->document());
    const onnx::Graph& graph = session->document().graph;
    for (const onnx::ValueInfo& input : graph.inputs) {
      input_positions[input.name] = inputs.size();
      inputs.push_back(describe(input, options.dimensions));
      inputs.back().required = session->is_required(inputs.size() - 1);
      inputs.back().is_optional = input.type.is_optional;
    }
    for (const onnx::ValueInfo& output : graph.outputs) {
      outputs.push_back(describe(output, options.dimensions));
      outputs.back().is_optional = output.type.is_optional;
    }
  }

  /// Hold the result throughout any work for the model.
  [[nodiscard]] MemoryBudget::Scope enter() const {
    claim_process();
    return MemoryBudget::Scope(budget);
  }

  [[noreturn]] void refuse_name(const std::string& name) const {
    std::vector<std::string> names;
    for (const TensorInfo& input : inputs) {
      if (input.required) names.push_back(input.name);
    }
    fail("the model has no input '{}'; it needs {}", name, names);
  }

  /// The items of a sequence are named `NAME[0]`, `NAME[1]` and so on.
  std::vector<Data> arrange(const NamedTensors& given) const {
    const onnx::Graph& graph = session->document().graph;
    std::vector<Data> arranged(inputs.size());
    std::set<std::string> items;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!graph.inputs[i].type.is_sequence) continue;
      std::vector<Tensor>& tensors = arranged[i].tensors;
      for (std::string name; given.contains(name = formatted("{}[{}]", inputs[i].name, tensors.size()));
           items.insert(name))
        tensors.push_back(given.at(name));
      if (inputs[i].required || !tensors.empty()) arranged[i].kind = Kind::sequence;
    }
    for (const auto& [name, tensor] : given) {
      if (items.contains(name)) continue;
      const auto position = input_positions.find(name);
      if (position == input_positions.end()) refuse_name(name);
      arranged[position->second] = {Kind::tensor, {tensor}};
    }
    return arranged;
  }

  std::vector<PlanStep> steps(const NamedTensors& given, bool timed) const {
    const auto entered = enter();
    std::vector<PlanStep> all;
    std::set<const graph::Plan*> seen;
    session->visit(arrange(given), [&](graph::Function& function, std::span<const Tensor> arguments,
                                       const graph::Plan& plan, const onnx::Ending&) {
      if (seen.insert(&plan).second)
        std::ranges::move(graph::steps_of(function, arguments, timed), std::back_inserter(all));
    });
    return all;
  }
};

Model Model::load(const std::string& path, const ModelOptions& options) {
  return Model(std::make_shared<State>(path, [&] { return onnx::load_document(path, options.on_download); }, options));
}

Model Model::from_bytes(std::span<const std::byte> bytes, const ModelOptions& options) {
  const SharedBytes copy = SharedBytes::adopt({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  const auto read = [&] { return with_context("the model", [&] { return onnx::read_document(copy, std::nullopt); }); };
  return Model(std::make_shared<State>("the model", read, options));
}

const std::vector<TensorInfo>& Model::inputs() const { return state_->inputs; }
const std::vector<TensorInfo>& Model::outputs() const { return state_->outputs; }
const ModelMetadata& Model::metadata() const { return state_->metadata; }
const Device& Model::device() const { return state_->session->device(); }

NamedTensors Model::run(const NamedTensors& inputs) const {
  const auto entered = state_->enter();
  const std::vector<Data> results = state_->session->run(state_->arrange(inputs));
  NamedTensors named;
  for (size_t i = 0; i < results.size(); ++i) {
    const std::string& name = state_->outputs[i].name;
    for (size_t item = 0; item < results[i].tensors.size(); ++item) {
      named.emplace(results[i].kind == Kind::sequence ? formatted("{}[{}]", name, item) : name,
                    results[i].tensors[item]);
    }
  }
  return named;
}

void Model::prepare(const std::map<std::string, SizeRange>& ranges) const {
  const auto entered = state_->enter();
  graph::Ranges plain;
  for (const auto& [name, range] : ranges) plain[name] = {range.minimum, range.maximum};
  state_->session->prepare(plain);
}

std::string Model::inspect(const NamedTensors& inputs) const {
  const auto entered = state_->enter();
  std::string text;
  std::string between;
  std::set<const graph::Plan*> seen;
  state_->session->visit(state_->arrange(inputs), [&](graph::Function&, std::span<const Tensor>,
                                                      const graph::Plan& plan, const onnx::Ending& ending) {
    if (seen.insert(&plan).second) text.append(between).append(to_string(plan));
    between = describe_ending(ending);
  });
  return text;
}

std::vector<PlanStep> Model::steps(const NamedTensors& inputs) const { return state_->steps(inputs, false); }
std::vector<PlanStep> Model::profile(const NamedTensors& inputs) const { return state_->steps(inputs, true); }

std::optional<Fault> Model::find_nan(const NamedTensors& inputs) const {
  claim_process();
  return onnx::find_first_nan(state_->session->document(), state_->options, state_->arrange(inputs));
}

std::optional<Fault> Model::find_difference(const NamedTensors& inputs, const Device& reference,
                                            std::optional<double> tolerance) const {
  claim_process();
  return onnx::find_first_difference(state_->session->document(), state_->options,
                                     {.device = reference, .dimensions = state_->options.dimensions},
                                     state_->arrange(inputs), tolerance);
}

}  // namespace treadle
