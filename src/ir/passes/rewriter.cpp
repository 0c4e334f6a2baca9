#include "ir/passes/rewriter.h"

namespace treadle::ir {

Rewriter::Rewriter(const Kernel& source, const Capabilities& capabilities)
    : source_(source),
      out_(source.name, source.launch, source.index_type, capabilities),
      mapping_(source.instructions.size(), no_id) {}

Kernel Rewriter::run() {
  Kernel& result = out_.kernel();
  result.launch.workgroups = substitute(result.launch.workgroups, symbols_);
  result.tensor_maps = source_.tensor_maps;
  for (TensorMapLayout& layout : result.tensor_maps) {
    layout.offset = substitute(layout.offset, symbols_);
    for (sym::Expr& size : layout.sizes) size = substitute(size, symbols_);
    for (sym::Expr& stride : layout.strides) stride = substitute(stride, symbols_);
  }
  rewrite_block(source_.declarations);
  rewrite_body();
  return out_.finish();
}

Id Rewriter::copy(Id id) {
  const std::vector<Block>& blocks = source_[id].blocks;
  if (blocks.empty()) return out_.add(translated(id));
  mapping_[id] = out_.open(translated(id));
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (i > 0) out_.next_block();
    rewrite_block(blocks[i]);
  }
  out_.close();
  return mapping_[id];
}

void Rewriter::rewrite_block(const Block& block) {
  for (const Id id : block) mapping_[id] = rewrite(id);
}

Instruction Rewriter::translated(Id id) const {
  const Instruction& original = source_[id];
  Instruction instruction{
      original.op, original.type, original.operands, original.attributes, substitute(original.expr, symbols_),
      {},          original.name};
  for (Id& operand : instruction.operands) operand = mapping_[operand];
  return instruction;
}

}  // namespace treadle::ir
