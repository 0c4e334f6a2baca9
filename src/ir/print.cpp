#include "base/format.h"
#include "ir/kernel.h"

namespace treadle::ir {
namespace {

/// Constants and indices are shown where they are used.
bool is_shown_inline(const Instruction& instruction) {
  return instruction.op == Op::constant || instruction.op == Op::index;
}

std::string operand_text(const Kernel& kernel, Id id) {
  if (!is_shown_inline(kernel[id])) return formatted("%{}", id);
  return kernel[id].op == Op::constant ? to_string(kernel[id].constant()) : to_string(kernel[id].expr);
}

std::string instruction_text(const Kernel& kernel, Id id) {
  const Instruction& instruction = kernel[id];
  std::string text = instruction.type.is_none() ? "" : formatted("%{}: {} = ", id, instruction.type);
  if (instruction.op == Op::bind) text = formatted("{} = ", instruction.expr);
  text += to_string(instruction.op);
  std::vector<std::string> parts;
  for (const Id operand : instruction.operands) parts.push_back(operand_text(kernel, operand));
  if (is_memory(instruction.op)) parts.push_back(to_string(instruction.expr));
  if (instruction.op == Op::scalar) parts.push_back(instruction.name);
  if (!parts.empty()) text += " " + join(parts);
  if (!instruction.attributes.empty()) text += formatted(" {}", instruction.attributes);
  return text;
}

void print_block(const Kernel& kernel, const Block& block, const std::string& indent, std::string& text) {
  for (const Id id : block) {
    if (is_shown_inline(kernel[id])) continue;
    text += indent + instruction_text(kernel, id);
    for (size_t i = 0; i < kernel[id].blocks.size(); ++i) {
      if (i > 0 && kernel[id].blocks[i].empty()) continue;
      text += i == 0 ? " {\n" : " else {\n";
      print_block(kernel, kernel[id].blocks[i], indent + "  ", text);
      text += indent + "}";
    }
    text += '\n';
  }
}

}  // namespace

std::string to_string(const Kernel& kernel) {
  const LaunchShape& launch = kernel.launch;
  std::string text = formatted("kernel {}: {} workgroups of {}", kernel.name, launch.workgroups, launch.workgroup_size);
  if (launch.cluster_size > 1) text += formatted(", in clusters of {}", launch.cluster_size);
  text += launch.cooperative ? ", cooperative {\n" : " {\n";
  print_block(kernel, kernel.declarations, "  ", text);
  print_block(kernel, kernel.body, "  ", text);
  return text + "}\n";
}

}  // namespace treadle::ir
