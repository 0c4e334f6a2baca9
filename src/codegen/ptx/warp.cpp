#include "base/math.h"
#include "codegen/ptx/operations.h"

namespace treadle::ptx {
namespace {

bool is_local_index(const Emitter& out, Id id) {
  const Instruction& value = out[id];
  if (value.type.dtype != DType::i32) return false;
  return value.op == Op::local_index || (value.op == Op::cast && out[value.operands[0]].op == Op::local_index);
}

std::string shuffle_word(Emitter& out, std::string_view mode, const std::string& word, const std::string& lane) {
  return out.compute(32, formatted("shfl.sync.{}.b32", mode), {word, lane, "31", "0xFFFFFFFF"});
}

}  // namespace

std::string thread_index(Emitter& out) {
  return out.reuse("thread", [&] { return out.compute(32, "mov.u32", {"%tid.x"}); });
}

std::string warp_index(Emitter& out) {
  return out.reuse("warp",
                   [&] { return shuffle_word(out, "idx", out.compute(32, "shr.u32", {thread_index(out), "5"}), "0"); });
}

std::optional<std::string> emit_per_warp(Emitter& out, const Instruction& instruction) {
  if (!out.kernel_uses(Op::warpgroup_mma) || (instruction.op != Op::shift_right && instruction.op != Op::less))
    return std::nullopt;
  const Id a = instruction.operands[0];
  const Id b = instruction.operands[1];
  const bool index_first = is_local_index(out, a);
  if (!index_first && !is_local_index(out, b)) return std::nullopt;
  const auto constant = out.integer_constant(index_first ? b : a);
  if (!constant) return std::nullopt;
  if (instruction.op == Op::shift_right) {
    const int64_t shift = *constant - floor_log2(warp_size);
    if (!index_first || shift < 0) return std::nullopt;
    return out.compute(32, "shr.u32", {warp_index(out), std::to_string(shift)});
  }
  const int64_t boundary = index_first ? *constant : *constant + 1;
  if (boundary % warp_size != 0) return std::nullopt;
  return out.compute(predicate_bits, index_first ? "setp.lt.s32" : "setp.ge.s32",
                     {warp_index(out), std::to_string(boundary / warp_size)});
}

Words emit_shuffle(Emitter& out, const Instruction& instruction) {
  const bool by_lane = instruction.op == Op::shuffle;
  const std::string lane = by_lane ? out.operand(instruction.operands[1]) : std::to_string(instruction.attribute(0));
  const auto shuffled = [&](const std::string& word) {
    return shuffle_word(out, by_lane ? "idx" : "bfly", word, lane);
  };
  Words words = out.registers(instruction.operands[0]);
  const int bits = storage_of(instruction.type).word_bits;
  for (std::string& word : words) {
    if (bits == predicate_bits) {
      word = out.compute(bits, "setp.ne.b32", {shuffled(out.compute(32, "selp.b32", {"1", "0", word})), "0"});
    } else if (bits == 64) {
      const Words halves{out.new_register(32), out.new_register(32)};
      out.line("mov.b64 {}, {}", braced(halves), word);
      word = out.compute(64, "mov.b64", {braced(Words{shuffled(halves[0]), shuffled(halves[1])})});
    } else {
      word = shuffled(word);
    }
  }
  return words;
}

}  // namespace treadle::ptx
