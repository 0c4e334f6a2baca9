#include "package/call/runner.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/log.h"
#include "graph/function.h"
#include "package/call/device_profile.h"
#include "package/call/primitives.h"
#include "package/call/shader_errors.h"

namespace treadle::package {
namespace {

using device::webgpu::BindingKind;
using device::webgpu::ForeignShader;

/// Each holds its intermediates on the device.
constexpr size_t most_recent_calls = 16;
constexpr size_t most_kept_shaders = 512;

void add_value(Digest& digest, const PackageValue& value) {
  digest.add(value.content.index());
  std::visit(
      [&]<class T>(const T& content) {
        if constexpr (std::same_as<T, PackageValue::List>) {
          digest.add(content.size());
          for (const PackageValue& item : content) add_value(digest, item);
        } else if constexpr (std::same_as<T, double>) {
          digest.add(std::bit_cast<uint64_t>(content));
        } else {
          digest.add(content);
        }
      },
      value.content);
}

PortTypes types_of(const NamedTensors& tensors) {
  PortTypes types;
  for (const auto& [name, tensor] : tensors) types[name] = {tensor.dtype(), tensor.shape()};
  return types;
}

void add_shape(Digest& digest, const Shape& shape) {
  digest.add(shape.size());
  for (const int64_t size : shape) digest.add(size);
}

Digest digest_of_call(const NamedTensors& inputs, const PackageCall& call) {
  Digest digest = Digest().add(call.variant).add(inputs.size());
  for (const auto& [name, tensor] : inputs)
    add_shape(digest.add(name).add(static_cast<uint64_t>(tensor.dtype())), tensor.shape());
  for (const PackageValues* values : {&call.attributes, &call.arguments, &call.tunables}) {
    digest.add(values->size());
    for (const auto& [name, value] : *values) add_value(digest.add(name), value);
  }
  for (const auto& [name, output] : call.outputs) {
    digest.add(name)
        .add(output.dtype ? static_cast<uint64_t>(*output.dtype) : UINT64_MAX)
        .add(output.shape.has_value());
    add_shape(digest, output.shape.value_or(Shape()));
  }
  return digest;
}

}  // namespace

PreparedCall::PreparedCall(std::shared_ptr<const LoadedPlan> loaded, bool poison) : loaded_(std::move(loaded)) {
  std::vector<graph::Parameter> parameters;
  for (const Plan::Buffer& buffer : plan().buffers) {
    if (buffer.is_input())
      parameters.push_back(
          {buffer.name, buffer.given, std::vector<graph::Dimension>(buffer.shape.begin(), buffer.shape.end())});
  }
  const auto trace = [this](std::span<const graph::Value> arguments) {
    PortValues inputs;
    for (const graph::Parameter& parameter : function_->parameters())
      inputs.emplace(parameter.name, arguments[inputs.size()]);
    const PortValues outputs = apply_plan(loaded_, inputs);
    std::vector<graph::Value> results;
    for (const Plan::Buffer& buffer : plan().buffers) {
      if (buffer.is_output()) results.push_back(outputs.at(buffer.name));
    }
    return results;
  };
  function_ = std::make_unique<graph::Function>(loaded_->device, std::move(parameters), trace,
                                                graph::Options{.poison = poison});
}

PreparedCall::~PreparedCall() = default;

const Plan& PreparedCall::plan() const { return loaded_->plan; }

NamedTensors PreparedCall::run(const NamedTensors& inputs) const {
  std::vector<Tensor> arguments;
  for (const graph::Parameter& parameter : function_->parameters()) arguments.push_back(inputs.at(parameter.name));
  std::vector<Tensor> results;
  try {
    results = function_->run(arguments);
  } catch (const device::webgpu::Refusal& refusal) {
    fail("WebGPU refuses a dispatch of the variant {}: {}", plan().variant, refusal.report);
  }
  NamedTensors outputs;
  for (const Plan::Buffer& buffer : plan().buffers) {
    if (buffer.is_output()) outputs.emplace(buffer.name, results[outputs.size()]);
  }
  return outputs;
}

Runner::Runner(std::shared_ptr<const Contents> contents, const Device& device)
    : contents_(std::move(contents)), device_(device), profile_(device) {}

std::shared_ptr<const LoadedPlan> Runner::load(const Request& request) {
  const auto loaded =
      std::make_shared<LoadedPlan>(LoadedPlan{contents_, device_, plan_call(*contents_, request, profile_)});
  for (const Plan::Shader& shader : loaded->plan.shaders) {
    Digest digest = Digest().add(shader.source);
    for (const Binding& binding : shader.pass->bindings) digest.add(static_cast<uint64_t>(binding.access));
    loaded->shaders.push_back({compile(shader, digest), digest});
  }
  return loaded;
}

std::shared_ptr<const ForeignShader> Runner::compile(const Plan::Shader& shader, const Digest& digest) {
  const std::lock_guard lock(mutex_);
  if (const auto found = shaders_.find(digest); found != shaders_.end()) return found->second;
  if (shaders_.size() == most_kept_shaders) shaders_.clear();
  if (debugging(Debug::source)) log_line(shader.source);
  std::vector<BindingKind> kinds;
  for (const Binding& binding : shader.pass->bindings) {
    kinds.push_back(binding.access == Access::uniform ? BindingKind::uniform
                    : binding.access == Access::read  ? BindingKind::read_only
                                                      : BindingKind::read_write);
  }
  try {
    auto compiled = std::make_shared<ForeignShader>(webgpu_device(device_).context(), shader.pass->label, shader.source,
                                                    std::move(kinds));
    return shaders_[digest] = std::move(compiled);
  } catch (const InvalidArgument& report) {
    fail("{}", describe_shader_error(*contents_, shader, report.what()));
  }
}

NamedTensors Runner::run(const NamedTensors& inputs, const PackageCall& call) {
  const Digest digest = digest_of_call(inputs, call);
  std::unique_lock lock(mutex_);
  const auto found = std::ranges::find(recent_, digest, &decltype(recent_)::value_type::first);
  if (found != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, found);
  } else {
    recent_.emplace_front(digest, std::make_shared<PreparedCall>(load({types_of(inputs), call}), false));
    if (recent_.size() > most_recent_calls) recent_.pop_back();
  }
  const std::shared_ptr<const PreparedCall> prepared = recent_.front().second;
  lock.unlock();
  return prepared->run(inputs);
}

}  // namespace treadle::package
