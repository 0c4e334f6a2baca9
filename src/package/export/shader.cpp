#include "package/export/shader.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "codegen/wgsl/arrays.h"
#include "codegen/wgsl/stencil.h"
#include "package/export/expression.h"

namespace treadle::exporter {
namespace {

namespace wgsl = codegen::wgsl;
using ir::Id;
using ir::Op;

/// By the name that marks their branch or loop through the passes.
using Directives = std::map<std::string, wgsl::Stencil::Directive>;

Id add_placeholder(ir::Kernel& kernel, DType dtype) {
  kernel.declarations.push_back(static_cast<Id>(kernel.instructions.size()));
  kernel.instructions.push_back({.op = Op::scalar, .type = {dtype}});
  return kernel.declarations.back();
}

/// Hands to the template the control flow that it can decide. A placeholder takes each condition's or count's place, so
/// that the shader does not compute them as well.
Directives take_directives(ir::Kernel& kernel, Symbols& symbols) {
  const Id condition = add_placeholder(kernel, DType::boolean);
  const Id count = add_placeholder(kernel, kernel.index_type);
  Directives directives;
  int loops = 0;
  walk(kernel, kernel.body, [&](Id id) {
    ir::Instruction& control = kernel.instructions[id];
    const bool unrolls = control.op == Op::loop && control.attribute<ir::LoopHint>(0) == ir::LoopHint::unroll;
    if (!unrolls && (control.op != Op::if_else || !control.blocks[1].empty())) return;
    const ir::Instruction& decider = kernel[control.operands[0]];
    if (decider.op != Op::index || !symbols.is_rendered(decider.expr)) return;
    control.name = std::to_string(id);
    control.operands[0] = unrolls ? count : condition;
    if (!unrolls) {
      directives[control.name] = {formatted("{{% if {} %}}", spell(sym::Condition(decider.expr), symbols)),
                                  "{% endif %}"};
      return;
    }
    const std::string turn = formatted("turn{}", loops++);
    directives[control.name] = {formatted("{{% for {} in range({}) %}}", turn, spell(decider.expr, symbols)),
                                "{% endfor %}", "{{ " + turn + " }}i"};
    const ir::Instruction& counter = kernel[control.blocks[0].front()];
    if (counter.op == Op::bind && counter.operands[0] == id) symbols.define(name_of(counter.expr), {turn});
  });
  return directives;
}

/// A port is bound with no room after its last element, so that must end a vector.
bool has_partial_vector(const ir::Kernel& legal, std::span<const Storage> slots) {
  return std::ranges::any_of(wgsl::lay_out_arrays(legal), [&](const auto& entry) {
    const ir::Instruction& memory = legal[entry.first];
    if (memory.op != Op::global) return false;
    const Storage& storage = slots[memory.attribute(0)];
    return storage.role != Storage::Role::intermediate && !is_multiple(storage.length, entry.second.width);
  });
}

class ShaderWriter {
 public:
  ShaderWriter(const ir::Kernel& legal, const Symbols& symbols, std::span<const Storage> slots)
      : legal_(legal), symbols_(symbols), slots_(slots), arrays_(wgsl::lay_out_arrays(legal)) {}

  Shader write(const Directives& directives, const ir::Capabilities& capabilities, const wgsl::Target& target) {
    std::set<Id> used;
    walk(legal_, legal_.body, [&](Id id) {
      const ir::Instruction& instruction = legal_[id];
      if (const auto found = directives.find(instruction.name); found != directives.end()) {
        stencil_.directives[id] = found->second;
      } else {
        used.insert(instruction.operands.begin(), instruction.operands.end());
      }
      shader_.uses_subgroups |= instruction.op == Op::shuffle || instruction.op == Op::shuffle_xor;
      if (instruction.op == Op::store)
        shader_.stores_components |=
            legal_[instruction.operands[3]].type.lanes < arrays_.at(instruction.operands[0]).width;
    });
    stencil_.bindings = "{{ env.wgsl.resourceDeclarations }}\n";
    for (const Id id : used) {
      if (legal_[id].op == Op::global) bind(id);
      if (legal_[id].op == Op::scalar) define(id);
    }
    std::ranges::sort(stencil_.prologue);
    std::ranges::sort(shader_.uniforms, {}, &Shader::Uniform::name);
    std::ranges::stable_sort(shader_.bindings, {}, [](const auto& binding) { return binding.storage.role; });
    shader_.kernel_name = legal_.name;
    shader_.text = emit(legal_, capabilities, target, stencil_);
    shader_.workgroups = legal_.launch.workgroups;
    shader_.workgroup_size = legal_.launch.workgroup_size;
    shader_.shared_bytes = ir::shared_bytes(legal_);
    return std::move(shader_);
  }

 private:
  void bind(Id id) {
    const Storage& storage = slots_[legal_[id].attribute(0)];
    const wgsl::Array& array = arrays_.at(id);
    require<Unsupported>(array.dtype == storage.dtype && !array.is_atomic, "kernel {} packs {}, which packages do not",
                         legal_.name, storage.name);
    const std::string element = wgsl::type_name(ir::Type::vector(array.dtype, array.width));
    shader_.bindings.push_back({storage, element, legal_[id].attribute<bool>(1)});
    stencil_.names[id] = storage.name;
    if (storage.role != Storage::Role::optional_input) return;
    stencil_.bindings +=
        formatted("{{% if not present.{0} %}}\nvar<private> {0}: array<{1}, 1>;  // Never read.\n{{% endif %}}\n",
                  storage.name, element);
  }

  void define(Id id) {
    const ir::Instruction& scalar = legal_[id];
    const std::string name = scalar.name.substr(scalar.name.find_first_not_of('$'));
    stencil_.names[id] = name;
    if (!defined_.insert(name).second) return;
    const std::string value = spell(sym::symbol(scalar.name), symbols_);
    const bool is_uniform = symbols_.meaning(scalar.name).is_uniform;
    if (is_uniform) shader_.uniforms.push_back({name, scalar.type.dtype, value});
    stencil_.prologue.push_back(
        formatted("let {} = {};", name, is_uniform ? "params." + name : "{{ " + value + " }}i"));
  }

  const ir::Kernel& legal_;
  const Symbols& symbols_;
  std::span<const Storage> slots_;
  std::map<Id, wgsl::Array> arrays_;
  std::set<std::string> defined_;
  wgsl::Stencil stencil_;
  Shader shader_;
};

}  // namespace

Shader make_shader(ir::Kernel traced, const DeviceClass& device, Symbols symbols, std::span<const Storage> slots) {
  const ir::Capabilities& capabilities = device.capabilities;
  const Directives directives = take_directives(traced, symbols);
  wgsl::Target target;
  target.native.float16 = true;
  if (device.stores_components) target.native.partial_access = ir::PartialAccess::loads_and_stores;
  ir::Kernel legal = prepare(traced, capabilities, target);
  if (has_partial_vector(legal, slots)) {
    target.native.partial_access = ir::PartialAccess::none;
    legal = prepare(traced, capabilities, target);
    internal_check(!has_partial_vector(legal, slots), "a port is read in vectors that overhang it");
  }
  return ShaderWriter(legal, symbols, slots).write(directives, capabilities, target);
}

}  // namespace treadle::exporter
