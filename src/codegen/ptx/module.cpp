// What surrounds a kernel's instructions: the header, the parameters and the declarations.
#include "codegen/ptx/module.h"

#include "base/error.h"
#include "codegen/ptx/address.h"
#include "codegen/ptx/body.h"
#include "symbolic/analysis.h"

namespace treadle::ptx {
namespace {

std::string parameter_name(const ir::Kernel& kernel, Id id) { return formatted("{}{}", kernel[id].op, id); }

std::string parameters(const ir::Kernel& kernel) {
  std::vector<std::string> all;
  for (const Id id : kernel.declared(Op::global)) all.push_back("\n  .param .u64 " + parameter_name(kernel, id));
  for (const Id id : kernel.declared(Op::scalar))
    all.push_back(formatted("\n  .param .{} {}", type_name(kernel[id].type.dtype), parameter_name(kernel, id)));
  for (const Id id : kernel.declared(Op::tensor_map))
    all.push_back(formatted("\n  .param .align 64 .b8 {}[128]", parameter_name(kernel, id)));
  return join(all, ",");
}

Words emit_declaration(Emitter& out, Id id) {
  const Instruction& declaration = out[id];
  const DType dtype = declaration.type.dtype;
  const std::string name = parameter_name(out.kernel(), id);
  switch (declaration.op) {
    case Op::global:
      return {out.compute(64, "cvta.to.global.u64", {out.compute(64, "ld.param.u64", {"[" + name + "]"})})};
    case Op::scalar: return {out.compute(bit_width(dtype), "ld.param." + type_name(dtype), {"[" + name + "]"})};
    case Op::tensor_map: return {out.compute(64, "cvta.param.u64", {out.compute(64, "mov.u64", {name})})};
    case Op::shared:
      return {out.reuse("shared", [&] { return out.compute(32, "mov.u32", {std::string(shared_array)}); })};
    case Op::local:
      out.line(".local .align 16 .b8 {}[{}]", name,
               std::max<int64_t>(byte_size(dtype, sym::constant_of(declaration.expr)), 1));
      return {out.compute(64, "mov.u64", {name})};
    default: return out.new_registers(declaration.type);
  }
}

/// The oldest architecture that has every instruction we write for the target. Drivers compile it for later ones.
std::string header(Emitter& out) {
  const int sm = out.target().sm;
  const int family = sm >= 90 ? 90 : sm >= 80 ? 80 : 75;
  out.require_version(family == 90 ? 78 : family == 80 ? 70 : 63);
  bool hopper_only = false;
  walk(out.kernel(), out.kernel().body, [&](Id id) {
    const Op op = out[id].op;
    const bool multicasts = op == Op::tensor_load && out[id].attribute(0) != 0;
    hopper_only |= (op >= Op::warpgroup_fence && op <= Op::set_registers) || (multicasts && sm == 90);
  });
  return formatted(".version {}.{}\n.target sm_{}{}\n.address_size 64\n\n", out.version() / 10, out.version() % 10,
                   family, hopper_only ? "a" : "");
}

std::string shared_declaration(const ir::Kernel& kernel) {
  int64_t alignment = 0;
  for (const Id id : kernel.declared(Op::shared)) alignment = std::max(alignment, kernel[id].attribute(0));
  return alignment == 0 ? "" : formatted(".extern .shared .align {} .b8 {}[];\n\n", alignment, shared_array);
}

std::string launch_bounds(const Emitter& out) {
  const ir::LaunchShape& launch = out.kernel().launch;
  // ptxas ignores `setmaxnreg` unless it knows how many registers the kernel starts with.
  const int resident = std::max(launch.resident_workgroups, out.kernel_uses(Op::set_registers) ? 1 : 0);
  // So few invocations fit whatever their registers. Told only their number, ptxas spills to fit more workgroups.
  constexpr int always_fit = 256;
  std::string bounds;
  if (resident > 0 || launch.workgroup_size > always_fit)
    bounds = formatted(".maxntid {}, 1, 1\n", launch.workgroup_size);
  if (resident > 0) bounds += formatted(".minnctapersm {}\n", resident);
  if (launch.cluster_size > 1)
    bounds += formatted(".explicitcluster\n.reqnctapercluster {}, 1, 1\n", launch.cluster_size);
  return bounds;
}

void check_limits(const ir::Kernel& kernel, const Target& target) {
  const ir::Capabilities capabilities = capabilities_of(target.sm);
  require<Unsupported>(shared_bytes(kernel) <= capabilities.max_shared_bytes,
                       "it needs {} bytes of shared memory, but sm_{} has {}", shared_bytes(kernel), target.sm,
                       capabilities.max_shared_bytes);
  require<Unsupported>(kernel.launch.cluster_size <= capabilities.max_cluster_size,
                       "it has clusters of {}, but sm_{} takes at most {}", kernel.launch.cluster_size, target.sm,
                       capabilities.max_cluster_size);
}

}  // namespace

Module emit(const ir::Kernel& lowered, const Target& target) {
  check_limits(lowered, target);
  Emitter out(lowered, target);
  for (const Id id : lowered.declarations) out.define(id, emit_declaration(out, id));
  emit_body(out);
  return {formatted("{}{}.visible .entry {}({})\n{}{{\n{}}}\n", header(out), shared_declaration(lowered),
                    ir::entry_name(lowered.name), parameters(lowered), launch_bounds(out), out.text()),
          shared_bytes(lowered)};
}

}  // namespace treadle::ptx
