#include "package/call/primitives.h"

#include <algorithm>

#include "base/error.h"
#include "graph/prebuilt.h"
#include "kernels/pointwise/pointwise.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "package/manifest/types.h"
#include "runtime/context.h"

namespace treadle::package {
namespace {

/// An int64 in 32 bits. One that does not fit is clamped, and reported if there is a `fault`.
struct Narrow final : graph::Pointwise {
  explicit Narrow(std::string fault) : fault(std::move(fault)) {}
  std::string_view name() const override { return "narrow"; }

  kernel::Value element(graph::Evaluator& evaluator, const graph::Node& node, const sym::Coordinates& at,
                        const sym::Condition& guard) const override {
    const DType dtype = node.type.dtype;
    const kernel::Value wide = evaluator.element(node.input(0), at, guard);
    const kernel::Value clamped = clamp(wide, Scalar::lowest(dtype).to_integer(), Scalar::highest(dtype).to_integer());
    if (!fault.empty()) evaluator.report(not_equal(clamped, wide) & guard, fault);
    return cast(clamped, dtype);
  }

  std::string fault;
};

/// The memory of a tensor that fills it, in row-major order.
std::optional<kernels::Memory> whole_memory(const std::optional<kernels::Strided>& layout, const sym::Shape& shape) {
  if (!layout || layout->offset != 0 || layout->memory.length != sym::product(shape)) return std::nullopt;
  const std::vector<sym::Expr> dense = sym::dense_strides(shape, sym::row_major_order(shape.size()));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1 && layout->strides[axis] != dense[axis]) return std::nullopt;
  }
  return layout->memory;
}

kernels::Strided row_major(const kernels::Memory& memory, const sym::Shape& shape) {
  return {memory, 0, sym::dense_strides(shape, sym::row_major_order(shape.size()))};
}

void copy_elements(kernels::Recipe& recipe, const kernels::Input& from, const kernels::Output& to) {
  kernels::for_each_element(
      recipe, "copy", to.shape, to.order, to.dtype,
      [&](const kernel::Builder& k, const sym::Coordinates& at) { to.store(k, at, from.load(k, at, true), true); });
}

class PackagePasses final : public graph::Prebuilt {
 public:
  explicit PackagePasses(std::shared_ptr<const LoadedPlan> loaded) : loaded_(std::move(loaded)), plan_(loaded_->plan) {}

  std::string_view name() const override { return loaded_->contents->name(); }

  sym::AxisOrder natural_order(const graph::Node& node, std::span<const sym::AxisOrder> /*inputs*/,
                               const ir::Capabilities& /*capabilities*/) const override {
    return sym::row_major_order(node.shape().size());
  }

  graph::PrebuiltPasses schedule_programs(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                                          std::span<const kernels::Output> outputs) const override {
    require<Unsupported>(&recipe.capabilities() == &loaded_->device.context()->capabilities(),
                         "the package {} runs only on {}, but its result is needed on the host", name(),
                         loaded_->device.info().name);
    recipe.note({.family = "package", .variant = plan_.variant});
    std::vector<kernels::Memory> memories;
    std::vector<std::pair<kernels::Input, const kernels::Output*>> late_copies;
    auto input = inputs.begin();
    auto output = outputs.begin();
    for (const Plan::Buffer& buffer : plan_.buffers) {
      const kernels::Input* from = buffer.is_input() ? &*input++ : nullptr;
      const kernels::Output* to = buffer.is_output() ? &*output++ : nullptr;
      // In a model, an input's sizes may be symbols that guards hold to the plan's numbers.
      const sym::Shape shape = from != nullptr ? from->shape : sym::Shape(buffer.shape.begin(), buffer.shape.end());
      const sym::AxisOrder order = sym::row_major_order(shape.size());
      // Values in a graph never change, so shaders get a copy of an input that they may write.
      const bool is_shared = from != nullptr && to == nullptr && !buffer.is_written;
      const auto own = is_shared       ? whole_memory(from->strided, shape)
                       : to != nullptr ? whole_memory(to->strided, to->shape)
                                       : std::nullopt;
      const kernels::Memory& memory =
          memories.emplace_back(own ? *own : recipe.scratch(buffer.held, sym::product(shape)));
      if (from != nullptr && !(is_shared && own))
        copy_elements(recipe, *from, kernels::Output::to(row_major(memory, shape), shape, order));
      if (buffer.is_zeroed) recipe.zero(memory);
      if (to != nullptr && to->wanted && !own)
        late_copies.emplace_back(kernels::Input::from(row_major(memory, shape), shape, order), to);
    }
    graph::PrebuiltPasses programs;
    for (const Plan::Dispatch& dispatch : plan_.dispatches) {
      programs[recipe.passes().size()] = pass_for(dispatch, memories);
      recipe.passes().emplace_back();
    }
    for (const auto& [from, to] : late_copies) copy_elements(recipe, from, *to);
    return programs;
  }

 private:
  graph::PrebuiltPass pass_for(const Plan::Dispatch& dispatch, std::span<const kernels::Memory> memories) const {
    const LoadedPlan::Shader& shader = loaded_->shaders[dispatch.shader];
    const auto [x, y, z] = dispatch.workgroups;
    device::Signature signature{.name = shader.compiled->label(), .launch = {.workgroups = x * y * z}};
    Digest digest = Digest(shader.digest).add(x).add(y).add(z);
    for (const std::string& uniform : dispatch.uniforms) digest.add(uniform);
    for (const Binding& binding : plan_.shaders[dispatch.shader].pass->bindings) {
      if (binding.access == Access::uniform) continue;
      const size_t position = dispatch.buffers[signature.buffers.size()];
      const kernels::Memory& memory = memories[position];
      signature.buffers.push_back({memory.slot, memory.dtype, memory.length, binding.access == Access::read_write});
      digest.add(byte_size(memory.dtype, element_count(plan_.buffers[position].shape)));
    }
    const std::array grid{static_cast<uint32_t>(x), static_cast<uint32_t>(y), static_cast<uint32_t>(z)};
    return {.program = std::make_shared<device::webgpu::ForeignDispatch>(std::move(signature), shader.compiled, grid,
                                                                         dispatch.uniforms),
            .digest = digest};
  }

  std::shared_ptr<const LoadedPlan> loaded_;
  const Plan& plan_;
};

graph::Value as_held(const graph::Value& input, const Plan::Buffer& buffer, const std::string& package) {
  if (input.dtype() != DType::i64 || buffer.held == DType::i64) return ops::cast(input, buffer.held);
  const bool is_checked = buffer.port->narrowing == Narrowing::checked;
  const std::string fault =
      is_checked ? formatted("{}: a value of '{}' does not fit in {}", package, buffer.name, buffer.held) : "";
  return graph::apply_primitive(Narrow(fault), {input}, {buffer.held, input.shape()});
}

}  // namespace

PortValues apply_plan(const std::shared_ptr<const LoadedPlan>& loaded, const PortValues& inputs) {
  std::vector<graph::Value> operands;
  std::vector<graph::TensorType> types;
  for (const Plan::Buffer& buffer : loaded->plan.buffers) {
    if (buffer.is_input()) operands.push_back(as_held(inputs.at(buffer.name), buffer, loaded->contents->name()));
    if (buffer.is_output()) types.push_back({buffer.held, {buffer.shape.begin(), buffer.shape.end()}});
  }
  require(!types.empty(), "the call has no output; ask for one of {}", loaded->contents->manifest().outputs);
  // A graph takes a node without inputs for an argument or a constant.
  if (operands.empty()) operands.push_back(ops::scalar(DType::i32, 0));
  const std::vector<graph::Value> results =
      graph::make_results(std::make_shared<PackagePasses>(loaded), std::move(operands), std::move(types));
  PortValues outputs;
  for (const Plan::Buffer& buffer : loaded->plan.buffers) {
    if (buffer.is_output()) outputs.emplace(buffer.name, ops::cast(results[outputs.size()], buffer.given));
  }
  return outputs;
}

}  // namespace treadle::package
