#include "ir/trace.h"

#include "base/error.h"
#include "ir/assembler.h"

namespace treadle::ir {
namespace {

sym::Substitution free_symbols(const Kernel& kernel) {
  sym::Substitution symbols;
  collect_symbols(kernel.launch.workgroups, symbols);
  for (const Instruction& instruction : kernel.instructions) collect_symbols(instruction.expr, symbols);
  for (const TensorMapLayout& layout : kernel.tensor_maps) {
    collect_symbols(layout.offset, symbols);
    for (const auto& size : layout.sizes) collect_symbols(size, symbols);
    for (const auto& stride : layout.strides) collect_symbols(stride, symbols);
  }
  for (const Instruction& instruction : kernel.instructions) {
    if (instruction.op == Op::bind) symbols.erase(name_of(instruction.expr));
  }
  return symbols;
}

/// While tracing, every global counts as written, since a store may yet come.
void find_written_globals(Kernel& kernel) {
  for (const Id id : kernel.declared(Op::global)) kernel.instructions[id].attributes[1] = 0;
  walk(kernel, kernel.body, [&](Id id) {
    const Instruction& instruction = kernel[id];
    Id target = no_id;
    if (instruction.op == Op::store || instruction.op == Op::atomic) target = instruction.operands[0];
    if (instruction.op == Op::tensor_store) target = kernel[instruction.operands[2]].operands[0];
    if (target != no_id && kernel[target].op == Op::global) kernel.instructions[target].attributes[1] = 1;
  });
}

}  // namespace

Kernel trace(std::string_view name, const LaunchShape& launch, DType index_type, const Capabilities& capabilities,
             FunctionRef<void(const kernel::Builder&)> body) {
  require<Unsupported>(launch.workgroup_size >= 1 && launch.workgroup_size <= capabilities.max_workgroup_size,
                       "kernel {} has workgroups of {}, but the device takes 1 to {}", name, launch.workgroup_size,
                       capabilities.max_workgroup_size);
  Assembler out(identifier(name), launch, index_type, capabilities);
  const kernel::Builder builder(out);
  for (const auto& [op, symbol] :
       {std::pair(Op::workgroup_index, builder.workgroup_index()), std::pair(Op::local_index, builder.local_index())}) {
    if (!symbol.constant()) out.add({.op = Op::bind, .operands = {out.add({op, {index_type}})}, .expr = symbol});
  }
  body(builder);
  for (const auto& [symbol_name, symbol] : free_symbols(out.kernel())) {
    out.add({.op = Op::scalar, .type = {index_type}, .expr = symbol, .name = symbol_name});
  }
  Kernel kernel = out.finish();
  find_written_globals(kernel);
  verify(kernel);
  return kernel;
}

}  // namespace treadle::ir
