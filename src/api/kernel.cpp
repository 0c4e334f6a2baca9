#include "treadle/kernel.h"

#include <algorithm>

#include "api/arguments.h"
#include "base/error.h"
#include "device/cuda/program.h"
#include "device/overlap.h"
#include "ir/trace.h"
#include "lazy/variable.h"

namespace treadle {
namespace {

using device::Signature;

/// Half of what 32 bits hold, since indices may overhang the ends of tensors.
constexpr int64_t narrow_index_limit = int64_t{1} << 30;

ir::Kernel trace(const runtime::Context& context, std::string_view name, const KernelOptions& options,
                 FunctionRef<void(const kernel::Builder&)> body) {
  const ir::Capabilities& has = context.capabilities();
  const std::string& device = context.device().description().name;
  require<Unsupported>(options.cluster_size >= 1 && options.cluster_size <= has.max_cluster_size,
                       "it has clusters of {}, but {} takes 1 to {}", options.cluster_size, device,
                       has.max_cluster_size);
  require<Unsupported>(!options.cooperative || has.forward_progress, "{} has no cooperative launches", device);
  const ir::LaunchShape shape{.workgroups = options.workgroups,
                              .workgroup_size = options.workgroup_size,
                              .cluster_size = options.cluster_size,
                              .cooperative = options.cooperative};
  ir::Kernel traced = ir::trace(name, shape, options.wide_indices ? DType::i64 : DType::i32, has, body);
  for (const ir::Id id : traced.declarations) {
    const ir::Instruction& memory = traced[id];
    if (memory.op == ir::Op::global)
      require(memory.attribute(0) >= 0, "slots count from 0, got {}", memory.attribute(0));
    if (memory.op == ir::Op::shared || memory.op == ir::Op::local)
      require(memory.expr.constant() >= 0, "a {} array needs a constant length, got {}", memory.op, memory.expr);
  }
  require<Unsupported>(shared_bytes(traced) <= has.max_shared_bytes,
                       "it needs {} bytes of shared memory, but {} has {}", shared_bytes(traced), device,
                       has.max_shared_bytes);
  return traced;
}

void check_tensors(const Signature& signature, const std::vector<Tensor>& tensors) {
  for (const Signature::Buffer& buffer : signature.buffers) {
    const Tensor& tensor = tensors[buffer.slot];
    require(tensor.dtype() == buffer.dtype, "tensor {} must hold {}, got {}", buffer.slot, buffer.dtype,
            tensor.dtype());
    for (const Signature::Buffer& other : signature.buffers) {
      const bool clashes = buffer.written && other.slot != buffer.slot &&
                           device::overlap(api::view_of(tensor), api::view_of(tensors[other.slot]));
      require(!clashes, "tensor {} is written, and shares memory with tensor {}; to work in place, use one global",
              buffer.slot, other.slot);
    }
  }
}

}  // namespace

struct Kernel::State {
  std::string name;  ///< For messages.
  std::shared_ptr<runtime::Context> context;
  std::shared_ptr<const device::Program> program;
  std::vector<sym::Expr> symbols;  ///< For each scalar, the symbol that it is, or else a constant.
  size_t slots = 0;
  bool wide_indices = false;

  const Signature& signature() const { return program->signature(); }

  Number number_for(size_t position, const std::vector<Tensor>& tensors,
                    const std::map<std::string, Number>& numbers) const {
    if (const auto given = numbers.find(signature().scalars[position].name); given != numbers.end())
      return given->second;
    const auto sized = std::ranges::find(signature().buffers, symbols[position], &Signature::Buffer::length);
    require(!symbols[position].constant() && sized != signature().buffers.end(), "no value was given");
    return tensors[sized->slot].size();
  }

  std::vector<Scalar> bind_scalars(const std::vector<Tensor>& tensors,
                                   const std::map<std::string, Number>& numbers) const {
    std::vector<std::string> names;
    for (const auto& scalar : signature().scalars) names.push_back(scalar.name);
    for (const auto& [given, number] : numbers)
      require(std::ranges::count(names, given) != 0, "it has no number '{}', only {}", given, names);
    std::vector<Scalar> scalars;
    for (size_t i = 0; i < names.size(); ++i) {
      with_context("'" + names[i] + "'", [&] {
        scalars.push_back(api::to_scalar(number_for(i, tensors, numbers), signature().scalars[i].dtype));
        if (symbols[i].constant()) return;
        require(scalars[i].to_integer() >= range_of(symbols[i]).min, "expected at least {}, got {}",
                range_of(symbols[i]).min, scalars[i].to_integer());
      });
    }
    return scalars;
  }

  void check_reach(int64_t extent) const {
    require(wide_indices || extent <= narrow_index_limit, "its indices would reach {}; set wide_indices", extent);
  }

  void check_workgroups(int64_t workgroups) const {
    const ir::LaunchShape& shape = signature().launch;
    require(workgroups >= 0 && workgroups % shape.cluster_size == 0, "{} workgroups do not make whole clusters of {}",
            workgroups, shape.cluster_size);
    check_reach(evaluate(sym::Expr(workgroups) * shape.workgroup_size, {}));
    if (!shape.cooperative) return;
    const auto* cuda = dynamic_cast<const device::cuda::CudaProgram*>(program.get());
    const int resident = context->capabilities().compute_units * (cuda != nullptr ? cuda->occupancy() : 1);
    require(workgroups <= resident, "a cooperative launch takes at most {} workgroups here, got {}", resident,
            workgroups);
  }

  device::Launch prepare(const std::vector<Tensor>& tensors, const std::map<std::string, Number>& numbers) const {
    for (const Signature::Buffer& buffer : signature().buffers) {
      if (buffer.written) lazy::prepare_for_writing(tensors[buffer.slot]);
    }
    check_tensors(signature(), tensors);
    device::Launch launch{.program = program, .scalars = bind_scalars(tensors, numbers)};
    const sym::Bindings values = signature().bindings(launch.scalars);
    for (const Signature::Buffer& buffer : signature().buffers) {
      const int64_t length = evaluate(buffer.length, values);
      require(tensors[buffer.slot].size() >= length, "tensor {} needs {} elements, got {}", buffer.slot, length,
              tensors[buffer.slot].size());
      check_reach(length);
      launch.buffers.push_back(api::view_of(tensors[buffer.slot]));
    }
    launch.workgroups = evaluate(signature().launch.workgroups, values);
    check_workgroups(launch.workgroups);
    return launch;
  }
};

Kernel::Kernel(const Device& device, std::string_view name, const KernelOptions& options,
               FunctionRef<void(const kernel::Builder&)> body) {
  State state{.name = formatted("kernel {}", name), .context = device.context(), .wide_indices = options.wide_indices};
  const ir::Kernel traced = with_context(state.name, [&] { return trace(*state.context, name, options, body); });
  state.program = state.context->kernels().get(traced);
  for (const ir::Id id : traced.declared(ir::Op::scalar)) state.symbols.push_back(traced[id].expr);
  for (const auto& buffer : state.signature().buffers) state.slots = std::max<size_t>(state.slots, buffer.slot + 1);
  state_ = std::make_shared<State>(std::move(state));
}

void Kernel::launch(const std::vector<Tensor>& tensors, const std::map<std::string, Number>& numbers) const {
  with_context(state_->name, [&] {
    require(tensors.size() == state_->slots, "it takes {} tensors, got {}", state_->slots, tensors.size());
    runtime::Context& stream = api::common_stream(*state_->context, tensors);
    const device::Command command = state_->prepare(tensors, numbers);
    if (std::get<device::Launch>(command).workgroups > 0) api::submit(stream, {&command, 1}, tensors);
  });
}

int Kernel::occupancy() const {
  api::cuda_device(*state_->context, "occupancy");
  return static_cast<const device::cuda::CudaProgram&>(*state_->program).occupancy();
}

}  // namespace treadle
