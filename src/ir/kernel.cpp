#include "ir/kernel.h"

#include "base/format.h"
#include "base/math.h"
#include "symbolic/analysis.h"

namespace treadle::ir {
namespace {

void add_layout(Digest& digest, const TensorMapLayout& layout) {
  digest.add(hash_of(layout.offset)).add(layout.swizzle_bytes).add(layout.sizes.size());
  for (const auto& size : layout.sizes) digest.add(hash_of(size));
  for (const auto& stride : layout.strides) digest.add(hash_of(stride));
  for (const int size : layout.box) digest.add(size);
  for (const auto& window : layout.windows) digest.add(window.lower).add(window.upper).add(window.step);
}

}  // namespace

std::vector<Id> Kernel::declared(Op op) const {
  std::vector<Id> found;
  for (const Id id : declarations) {
    if (instructions[id].op == op) found.push_back(id);
  }
  return found;
}

std::string entry_name(std::string_view kernel_name) { return "treadle_" + identifier(kernel_name); }

void walk(const Kernel& kernel, const Block& block, FunctionRef<void(Id)> visit) {
  for (const Id id : block) {
    visit(id);
    for (const Block& nested : kernel[id].blocks) walk(kernel, nested, visit);
  }
}

int64_t shared_bytes(const Kernel& kernel) {
  int64_t bytes = 0;
  for (const Id id : kernel.declared(Op::shared)) {
    const Instruction& memory = kernel[id];
    bytes = round_up(bytes, memory.attribute(0)) + byte_size(memory.type.dtype, sym::constant_of(memory.expr));
  }
  return bytes;
}

Digest digest_of(const Instruction& instruction) {
  const Type& type = instruction.type;
  Digest digest;
  digest.add(static_cast<uint64_t>(instruction.op) | static_cast<uint64_t>(type.dtype) << 8 |
             static_cast<uint64_t>(type.role) << 16 | uint64_t{instruction.operands.size()} << 24);
  digest.add(uint64_t{static_cast<uint16_t>(type.lanes)} << 32 | type.rows << 16 | type.columns);
  for (const Id operand : instruction.operands) digest.add(operand);
  for (const int64_t attribute : instruction.attributes) digest.add(attribute);
  if (!instruction.name.empty()) digest.add(instruction.name);
  return digest.add(hash_of(instruction.expr));
}

Digest digest_of(const Kernel& kernel) {
  const LaunchShape& launch = kernel.launch;
  Digest digest;
  digest.add(kernel.name).add(static_cast<uint64_t>(kernel.index_type)).add(hash_of(launch.workgroups));
  digest.add(launch.workgroup_size)
      .add(launch.cluster_size)
      .add(launch.resident_workgroups)
      .add(launch.cooperative ? 1 : 0);
  const auto add_instruction = [&](Id id) {
    digest.add(id).add(digest_of(kernel[id]));
    for (const Block& block : kernel[id].blocks) digest.add(block.size());
  };
  walk(kernel, kernel.declarations, add_instruction);
  walk(kernel, kernel.body, add_instruction);
  for (const TensorMapLayout& layout : kernel.tensor_maps) add_layout(digest, layout);
  return digest;
}

}  // namespace treadle::ir
