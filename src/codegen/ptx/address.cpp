#include "codegen/ptx/address.h"

#include "base/math.h"
#include "symbolic/analysis.h"

namespace treadle::ptx {
namespace {

/// In elements, so that the bytes fit the 32 bits of an operand's offset.
constexpr int64_t offset_limit = int64_t{1} << 26;

std::string element_address(Emitter& out, Id memory, Id index) {
  const std::string bytes = std::to_string(byte_width(out[memory].type.dtype));
  const std::string& start = out.operand(memory);
  if (out[memory].op == Op::shared) return out.compute(32, "mad.lo.s32", {narrow_index(out, index), bytes, start});
  const bool is_wide = bit_width(out[index].type.dtype) == 64;
  return out.compute(64, is_wide ? "mad.lo.s64" : "mad.wide.s32", {out.operand(index), bytes, start});
}

}  // namespace

std::string to_string(const Address& address) {
  return address.offset == 0 ? formatted("[{}]", address.base) : formatted("[{}+{}]", address.base, address.offset);
}

SplitIndex split_index(const Emitter& out, Id index) {
  const Instruction& sum = out[index];
  const bool is_sum = sum.op == Op::add;
  const auto constant = out.integer_constant(is_sum ? sum.operands[1] : index);
  if (!constant || *constant <= -offset_limit || *constant >= offset_limit) return {index, 0};
  return {is_sum ? sum.operands[0] : ir::no_id, *constant};
}

std::string narrow_index(Emitter& out, Id index) {
  if (bit_width(out[index].type.dtype) == 32) return out.operand(index);
  return out.compute(32, "cvt.u32.u64", {out.in_register(index)});
}

int64_t shared_offset(const ir::Kernel& kernel, Id memory) {
  int64_t offset = 0;
  for (const Id id : kernel.declarations) {
    if (kernel[id].op != Op::shared) continue;
    offset = round_up(offset, kernel[id].attribute(0));
    if (id == memory) break;
    offset += byte_size(kernel[id].type.dtype, sym::constant_of(kernel[id].expr));
  }
  return offset;
}

Address address_of(Emitter& out, Id memory, Id index) {
  const SplitIndex split = split_index(out, index);
  const int bytes = byte_width(out[memory].type.dtype);
  const int64_t start = out[memory].op == Op::shared ? shared_offset(out.kernel(), memory) : 0;
  const Address address{out.operand(memory), start + split.constant * bytes};
  if (split.varying == ir::no_id) return address;
  const std::string key = formatted("{} + %{} * {}", address.base, split.varying, bytes);
  return {out.reuse(key, [&] { return element_address(out, memory, split.varying); }), address.offset};
}

Address in_workgroup(Emitter& out, const Address& shared, Id rank) {
  // The base alone may lie outside shared memory, where it cannot be mapped.
  const std::string local = out.compute(32, "add.s32", {shared.base, std::to_string(shared.offset)});
  return {out.compute(32, "mapa.shared::cluster.u32", {local, out.operand(rank)})};
}

}  // namespace treadle::ptx
