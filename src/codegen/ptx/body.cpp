// Control flow, and the choice of a family for every other operation.
#include "codegen/ptx/body.h"

#include <algorithm>

#include "codegen/ptx/operations.h"

namespace treadle::ptx {
namespace {

void emit_block(Emitter& out, const ir::Block& block, const std::string& break_label = "");

void emit_if_else(Emitter& out, const Instruction& branch) {
  const std::string otherwise = out.new_label();
  out.line("@!{} bra {}", out.operand(branch.operands[0]), otherwise);
  emit_block(out, branch.blocks[0]);
  if (branch.blocks[1].empty()) return out.place_label(otherwise);
  const std::string end = out.new_label();
  out.line("bra {}", end);
  out.place_label(otherwise);
  emit_block(out, branch.blocks[1]);
  out.place_label(end);
}

/// Unrolling a loop that waits for others, or is long, would only cost compile time and registers.
bool should_stay_rolled(const Emitter& out, const Instruction& loop) {
  bool waits = false;
  walk(out.kernel(), loop.blocks[0], [&](Id id) {
    const Op op = out[id].op;
    waits |= op == Op::barrier || op == Op::mbarrier_wait || op == Op::partial_barrier || op == Op::cluster_barrier;
  });
  return waits || loop.attribute<ir::LoopHint>(0) == ir::LoopHint::isolated;
}

Words emit_loop(Emitter& out, Id id) {
  const Instruction& loop = out[id];
  const int bits = bit_width(loop.type.dtype);
  const std::string counter = out.compute(bits, "mov." + word_type(bits), {"0"});
  const auto has_more = [&] {
    return out.compute(predicate_bits, formatted("setp.lt.s{}", bits), {counter, out.operand(loop.operands[0])});
  };
  const std::string top = out.new_label();
  const std::string end = out.new_label();
  out.define(id, {counter});
  if (out.integer_constant(loop.operands[0]).value_or(0) <= 0) out.line("@!{} bra {}", has_more(), end);
  out.place_label(top);
  if (should_stay_rolled(out, loop)) out.line(".pragma \"nounroll\"");
  emit_block(out, loop.blocks[0]);
  out.line("add.s{0} {1}, {1}, 1", bits, counter);
  out.line("@{} bra {}", has_more(), top);
  out.place_label(end);
  return {counter};
}

void emit_repeat(Emitter& out, const Instruction& repeat) {
  const std::string top = out.new_label();
  const std::string end = out.new_label();
  out.place_label(top);
  emit_block(out, repeat.blocks[0], end);
  out.line("bra {}", top);
  out.place_label(end);
}

/// Waits for the launch before this one, and then lets the next one start.
void emit_await_inputs(Emitter& out) {
  if (!out.target().overlaps()) return;
  out.line("griddepcontrol.wait");
  out.line("griddepcontrol.launch_dependents");
  // PTX lets read-only loads move above the wait, but not above an exit. Grids have one row, so this is never taken.
  const std::string rows = out.compute(32, "mov.u32", {"%nctaid.y"});
  out.line("@{} exit", out.compute(predicate_bits, "setp.ne.u32", {rows, "1"}));
}

void copy_words(Emitter& out, const Words& to, Id from) {
  const std::string type = word_type(storage_of(out[from].type).word_bits);
  for (size_t i = 0; i < to.size(); ++i) out.line("mov.{} {}, {}", type, to[i], out.words(from)[i]);
}

Words emit_constant(Emitter& out, const Instruction& constant) {
  const Storage storage = storage_of(constant.type);
  Words words(storage.words, "0");
  words[0] = literal(constant.constant());
  return storage.word_bits == predicate_bits ? Words{out.compute(predicate_bits, "mov.pred", words)} : words;
}

Words as_index(Emitter& out, const std::string& word) {
  return {out.kernel().index_type == DType::i32 ? word : out.compute(64, "cvt.u64.u32", {word})};
}

Words emit_value(Emitter& out, Id id) {
  const Instruction& instruction = out[id];
  switch (instruction.op) {
    case Op::constant: return emit_constant(out, instruction);
    case Op::workgroup_index: return as_index(out, out.compute(32, "mov.u32", {"%ctaid.x"}));
    case Op::local_index: return as_index(out, thread_index(out));
    case Op::cast: return emit_cast(out, instruction);
    case Op::bitcast: return emit_bitcast(out, instruction);
    case Op::vector:
    case Op::fragment_fill: return emit_vector(out, instruction);
    case Op::extract: return emit_extract(out, instruction);
    case Op::get: {
      Words copy = out.new_registers(instruction.type);
      copy_words(out, copy, instruction.operands[0]);
      return copy;
    }
    case Op::load: return emit_load(out, instruction);
    case Op::atomic: return emit_atomic(out, instruction);
    case Op::loop: return emit_loop(out, id);
    case Op::shuffle:
    case Op::shuffle_xor: return emit_shuffle(out, instruction);
    case Op::fragment_load: return emit_fragment_load(out, instruction);
    case Op::mma: return emit_mma(out, instruction);
    case Op::cluster_load: return emit_cluster_load(out, instruction);
    default: return emit_arithmetic(out, instruction);
  }
}

void emit_statement(Emitter& out, const Instruction& instruction, const std::string& break_label) {
  switch (instruction.op) {
    case Op::set: return copy_words(out, out.words(instruction.operands[0]), instruction.operands[1]);
    case Op::store: return emit_store(out, instruction);
    case Op::if_else: return emit_if_else(out, instruction);
    case Op::repeat: return emit_repeat(out, instruction);
    case Op::break_if: return out.line("@{} bra {}", out.operand(instruction.operands[0]), break_label);
    case Op::barrier: return out.line("bar.sync 0");
    case Op::subgroup_barrier: return out.line("bar.warp.sync 0xFFFFFFFF");
    case Op::fragment_store: return emit_fragment_store(out, instruction);
    case Op::copy_async: return emit_copy_async(out, instruction);
    case Op::copy_commit: return out.line("cp.async.commit_group");
    case Op::copy_wait: return out.line("cp.async.wait_group {}", instruction.attribute(0));
    case Op::await_inputs: return emit_await_inputs(out);
    case Op::cluster_store: return emit_cluster_store(out, instruction);
    default: return emit_hopper(out, instruction);
  }
}

void emit_block(Emitter& out, const ir::Block& block, const std::string& break_label) {
  out.open_block();
  for (const Id id : block) {
    const ir::Type& type = out[id].type;
    if (type.is_none()) {
      emit_statement(out, out[id], break_label);
      continue;
    }
    out.define(id, emit_value(out, id));
    // Rounding an input cannot wait for its product, which may come after a warpgroup's fence.
    if (type.role == ir::FragmentRole::a || type.role == ir::FragmentRole::b) matrix_input(out, id);
  }
  out.close_block();
}

}  // namespace

void emit_body(Emitter& out) {
  const ir::Block& body = out.kernel().body;
  if (out.kernel_uses(Op::warpgroup_mma)) warp_index(out);
  if (!out.kernel_uses(Op::await_inputs)) emit_await_inputs(out);
  emit_block(out, body);
  // The next launch waits only for this one, which must therefore not end before its own predecessor.
  const bool always_waits = std::ranges::any_of(body, [&](Id id) { return out[id].op == Op::await_inputs; });
  if (out.target().overlaps() && out.kernel_uses(Op::await_inputs) && !always_waits) out.line("griddepcontrol.wait");
  out.line("ret");
}

}  // namespace treadle::ptx
