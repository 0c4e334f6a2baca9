#include <algorithm>

#include "base/error.h"
#include "base/math.h"
#include "codegen/wgsl/accesses.h"
#include "codegen/wgsl/barriers.h"
#include "codegen/wgsl/stencil.h"
#include "ir/legalize/storage_barriers.h"

namespace treadle::codegen::wgsl {
namespace {

using ir::Id;
using ir::Op;

constexpr std::string_view agreed_function = R"(var<workgroup> agreement: i32;

fn agreed(value: i32, local_id: u32) -> i32 {
  if local_id == 0u { agreement = value; }
  return workgroupUniformLoad(&agreement);
}
)";

class Emitter {
 public:
  Emitter(const ir::Kernel& kernel, const ir::Capabilities& capabilities, const Target& target, const Stencil* stencil)
      : kernel_(kernel),
        target_(target),
        stencil_(stencil),
        subgroup_width_(capabilities.subgroup_width),
        arrays_(lay_out_arrays(kernel)),
        unproven_controls_(find_unproven_controls(kernel, target)),
        storage_barriers_(find_storage_barriers(kernel)),
        body_(kernel, [](const ir::Type&) { return "let"; }) {}

  std::string run() {
    stencil_ != nullptr ? take_stencil_names() : name_scalars();
    declare_privates();
    write_block(kernel_.body);
    std::string source =
        formatted("// {}\n{}\n{}{}\n", identifier(kernel_.name), directives(),
                  stencil_ != nullptr ? stencil_->bindings : declare_bindings(kernel_, arrays_, target_),
                  declare_shared(kernel_, arrays_));
    if (!unproven_controls_.empty()) source += formatted("{}\n", agreed_function);
    source += formatted("@compute @workgroup_size({})\n", kernel_.launch.workgroup_size);
    source += "fn main(@builtin(workgroup_id) group_id: vec3<u32>, @builtin(local_invocation_index) local_id: u32";
    if (reads_lane_) source += ",\n        @builtin(subgroup_invocation_id) lane_id: u32";
    return formatted("{}) {{\n{}}}\n", source, body_.text());
  }

 private:
  std::string directives() const {
    bool has_f16 = false;
    const auto survey = [&](Id id) { has_f16 |= kernel_[id].type.dtype == DType::f16; };
    walk(kernel_, kernel_.declarations, survey);
    walk(kernel_, kernel_.body, survey);
    std::string text = has_f16 ? "enable f16;\n" : "";
    // The IR promises that a whole subgroup takes part, which the analysis cannot see in a branch on its number.
    if (shuffles_ && target_.dialect == Dialect::browser)
      text += "enable subgroups;\ndiagnostic(off, subgroup_uniformity);\n";
    return text;
  }

  void take_stencil_names() {
    for (const auto& [id, name] : stencil_->names) {
      if (kernel_[id].op == Op::global) arrays_.at(id).name = name;
      if (kernel_[id].op == Op::scalar) body_.alias(id, {name});
    }
    for (const std::string& statement : stencil_->prologue) body_.line(statement);
  }

  void name_scalars() {
    const std::vector<Id> scalars = kernel_.declared(Op::scalar);
    for (size_t i = 0; i < scalars.size(); ++i) body_.alias(scalars[i], {argument_name(i)});
  }

  void declare_privates() {
    for (const Id id : kernel_.declared(Op::local))
      body_.line(formatted("var {}: {};", arrays_.at(id).name, arrays_.at(id).type()));
    for (const Id id : kernel_.declared(Op::variable))
      body_.line(formatted("var {}: {};", body_.name(id, "r"), type_name(kernel_[id].type)));
  }

  void write_block(const ir::Block& block) {
    for (const Id id : block) write(id);
  }

  void write(Id id) {
    const ir::Instruction& instruction = kernel_[id];
    if (stencil_ != nullptr && stencil_->directives.contains(id))
      return write_directive(id, stencil_->directives.at(id));
    switch (instruction.op) {
      case Op::constant: return body_.alias(id, literal(instruction.constant()));
      case Op::workgroup_index: {
        const bool is_row = !instruction.attributes.empty() && instruction.attribute(0) == 1;
        return body_.bind(id, {formatted("{}(group_id.{})", type_name(instruction.type), is_row ? 'y' : 'x')});
      }
      case Op::local_index:
        // The mask changes nothing, but tells the driver a range with which to drop bounds checks.
        return body_.bind(id, {formatted("{}(local_id & {}u)", type_name(instruction.type),
                                         ceil_power_of_two(kernel_.launch.workgroup_size) - 1)});
      case Op::get: return body_.bind(id, body_.operand(id, 0));
      case Op::set: return body_.line(formatted("{} = {};", body_.operand(id, 0).text, body_.operand(id, 1).text));
      case Op::load:
      case Op::store:
      case Op::atomic: return write_access(body_, id, arrays_.at(instruction.operands[0]));
      case Op::if_else: return write_branch(id);
      case Op::loop: return write_loop(id);
      case Op::repeat: return write_nested("loop {", instruction.blocks[0]);
      case Op::break_if: return body_.line(formatted("if {} {{ break; }}", condition(id)));
      case Op::barrier:
      case Op::subgroup_barrier: return write_barrier(id);
      case Op::shuffle:
      case Op::shuffle_xor: return write_shuffle(id);
      case Op::await_inputs: return;
      default: return write_pure(id);
    }
  }

  void write_pure(Id id) {
    const ir::Instruction& instruction = kernel_[id];
    require<Unsupported>(is_pure(instruction.op) && !instruction.type.is_fragment(),
                         "kernel {} uses {}, which WGSL lacks; ask the device's capabilities first", kernel_.name,
                         instruction.op);
    std::vector<Expression> operands;
    for (const Id operand : instruction.operands) operands.push_back(body_.value(operand));
    Expression expression = spell(kernel_, instruction, operands);
    instruction.op == Op::extract ? body_.alias(id, std::move(expression)) : body_.define(id, std::move(expression));
  }

  std::string condition(Id id) const {
    const std::string& text = body_.operand(id, 0).text;
    return unproven_controls_.contains(id) ? formatted("agreed(i32({}), local_id) != 0", text) : text;
  }

  void write_nested(std::string_view head, const ir::Block& block) {
    body_.line(head);
    write_block(block);
    body_.line("}");
  }

  void write_branch(Id id) {
    const std::vector<ir::Block>& blocks = kernel_[id].blocks;
    const std::string head = formatted("if {} {{", condition(id));
    if (blocks[1].empty()) return write_nested(head, blocks[0]);
    body_.line(head);
    write_block(blocks[0]);
    write_nested("} else {", blocks[1]);
  }

  void write_loop(Id id) {
    const ir::Type& type = kernel_[id].type;
    const std::string& counter = body_.name(id, "n");
    std::string count = body_.operand(id, 0).operand();
    if (unproven_controls_.contains(id)) {
      body_.line(formatted("let {}_count = agreed({}, local_id);", counter, count));
      count = counter + "_count";
    }
    write_nested(formatted("for (var {0} = {1}; {0} < {2}; {0} += {3}) {{", counter, literal({type.dtype, 0}).text,
                           count, literal({type.dtype, 1}).text),
                 kernel_[id].blocks[0]);
  }

  void write_directive(Id id, const Stencil::Directive& directive) {
    const bool repeats = kernel_[id].op == Op::loop;
    body_.line(directive.open);
    if (repeats) {
      body_.line("{");  // Each copy of the block declares the same names.
      body_.bind(id, {directive.counter});
    }
    write_block(kernel_[id].blocks[0]);
    if (repeats) body_.line("}");
    body_.line(directive.close);
  }

  void write_barrier(Id id) {
    if (!is_workgroup_barrier(kernel_[id].op, target_.dialect)) return body_.line("subgroupBarrier();");
    if (storage_barriers_.contains(id)) body_.line("storageBarrier();");
    body_.line("workgroupBarrier();");
  }

  /// The driver may choose wider subgroups than the kernel was told of. Each is then several of the kernel's.
  void write_shuffle(Id id) {
    require<Unsupported>(subgroup_width_ > 0, "kernel {} shuffles, but this device has no subgroups", kernel_.name);
    shuffles_ = true;
    const std::string& value = body_.operand(id, 0).text;
    if (kernel_[id].op == Op::shuffle_xor)
      return body_.bind(id, {formatted("subgroupShuffleXor({}, {}u)", value, kernel_[id].attribute(0))});
    reads_lane_ = true;
    body_.bind(id, {formatted("subgroupShuffle({}, (lane_id & ~{}u) | u32({}))", value, subgroup_width_ - 1,
                              body_.operand(id, 1).text)});
  }

  const ir::Kernel& kernel_;
  const Target& target_;
  const Stencil* stencil_;
  int subgroup_width_;
  std::map<Id, Array> arrays_;
  std::set<Id> unproven_controls_;
  std::set<Id> storage_barriers_;
  Body body_;
  bool shuffles_ = false;
  bool reads_lane_ = false;
};

}  // namespace

std::string emit(const ir::Kernel& legal, const ir::Capabilities& capabilities, const Target& target) {
  return Emitter(legal, capabilities, target, nullptr).run();
}

std::string emit(const ir::Kernel& legal, const ir::Capabilities& capabilities, const Target& target,
                 const Stencil& stencil) {
  return Emitter(legal, capabilities, target, &stencil).run();
}

}  // namespace treadle::codegen::wgsl
