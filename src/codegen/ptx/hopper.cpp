#include "base/error.h"
#include "base/math.h"
#include "codegen/ptx/address.h"
#include "codegen/ptx/operations.h"

namespace treadle::ptx {
namespace {

/// The element that operands `position` and `position + 1` name.
Address address_at(Emitter& out, const Instruction& instruction, size_t position) {
  return address_of(out, instruction.operands[position], instruction.operands[position + 1]);
}

/// Whether mbarriers must order ordinary accesses across the cluster. That takes fences, which copies do not need.
bool orders_cluster_accesses(Emitter& out) {
  if (out.kernel_uses(Op::cluster_load)) return true;
  if (!out.kernel_uses(Op::cluster_store)) return false;
  bool has_uncounted_store = false;
  walk(out.kernel(), out.kernel().body,
       [&](Id id) { has_uncounted_store |= out[id].op == Op::cluster_store && out[id].operands.size() == 4; });
  return has_uncounted_store;
}

void emit_arrive(Emitter& out, const Instruction& arrive) {
  const std::string_view order = orders_cluster_accesses(out) ? ".release.cluster" : "";
  const Address barrier = address_at(out, arrive, 0);
  if (arrive.op == Op::mbarrier_expect) {
    out.line("mbarrier.arrive.expect_tx{}.shared::cta.b64 _, {}, {}", order, barrier, out.operand(arrive.operands[2]));
  } else if (arrive.operands.size() == 2) {
    out.line("mbarrier.arrive{}.shared::cta.b64 _, {}", order, barrier);
  } else {
    out.line("mbarrier.arrive{}.shared::cluster.b64 _, {}", order, in_workgroup(out, barrier, arrive.operands[2]));
  }
}

void emit_wait(Emitter& out, const Instruction& wait) {
  const std::string barrier = to_string(address_at(out, wait, 0));
  const std::string opcode =
      formatted("mbarrier.try_wait.parity{}.shared::cta.b64", orders_cluster_accesses(out) ? ".acquire.cluster" : "");
  const std::string retry = out.new_label();
  out.place_label(retry);
  out.line("@!{} bra {}", out.compute(predicate_bits, opcode, {barrier, out.operand(wait.operands[2])}), retry);
}

const ir::TensorMapLayout& layout_of(const Emitter& out, const Instruction& copy) {
  return out.kernel().tensor_maps.at(out[copy.operands[2]].attribute(0));
}

/// The operand "[map, {coordinates}]". Those start at operand `first`, and `extra` operands follow them.
std::string box_operand(Emitter& out, const Instruction& copy, size_t first, size_t extra) {
  const size_t rank = layout_of(out, copy).sizes.size();
  require(copy.operands.size() == first + rank + extra, "{} needs {} coordinates, got {}", copy.op, rank + extra,
          copy.operands.size() - first);
  Words coordinates;
  for (size_t axis = 0; axis < rank; ++axis) coordinates.push_back(out.in_register(copy.operands[first + axis]));
  return formatted("[{}, {}]", out.operand(copy.operands[2]), braced(coordinates));
}

void emit_tensor_load(Emitter& out, const Instruction& load) {
  const ir::TensorMapLayout& layout = layout_of(out, load);
  const int64_t multicast = load.attribute(0);
  Words operands{to_string(address_at(out, load, 0)), box_operand(out, load, 5, layout.windows.size()),
                 to_string(address_at(out, load, 3))};
  if (!layout.windows.empty()) {
    Words offsets;
    for (const Id offset : std::span(load.operands).last(layout.windows.size()))
      offsets.push_back(out.compute(16, "cvt.u16.u32", {out.in_register(offset)}));
    operands.push_back(braced(offsets));
  }
  if (multicast != 0) operands.push_back(out.compute(16, "mov.b16", {std::to_string(multicast)}));
  // After Hopper, a destination that might be another workgroup's takes a slower path.
  const bool is_own = multicast == 0 && out.target().sm > 90;
  if (is_own) out.require_version(86);
  out.line("cp.async.bulk.tensor.{}d.shared::{}.global.{}.mbarrier::complete_tx::bytes{} {}", layout.sizes.size(),
           is_own ? "cta" : "cluster", layout.windows.empty() ? "tile" : "im2col",
           multicast != 0 ? ".multicast::cluster" : "", join(operands));
}

void emit_tensor_store(Emitter& out, const Instruction& store) {
  const ir::TensorMapLayout& layout = layout_of(out, store);
  require<Unsupported>(layout.windows.empty(), "a tensor map with windows can only be loaded from");
  const std::string box = box_operand(out, store, 3, 0);
  out.line("cp.async.bulk.tensor.{}d.global.shared::cta.tile.bulk_group {}, {}", layout.sizes.size(), box,
           address_at(out, store, 0));
}

/// Describes a swizzled matrix in units of 16 bytes: its address, the distance between its panels from bit 16, that
/// between groups of 8 rows from bit 32, and the swizzle in bit 62. Matrices a constant apart share all but one
/// addition.
std::string matrix_descriptor(Emitter& out, Id memory, Id index, int64_t panel_stride) {
  constexpr int64_t unit = 16;
  constexpr uint32_t upper_word = 1024 / unit | 1U << 30;
  const int64_t per_unit = unit / byte_width(out[memory].type.dtype);
  const SplitIndex split = split_index(out, index);
  std::string start =
      out.reuse("descriptor", [&] { return out.compute(32, "bfe.u32", {out.operand(memory), "4", "14"}); });
  if (split.varying != ir::no_id) {
    start = out.reuse(formatted("descriptor %{} / {}", split.varying, per_unit), [&] {
      const std::string shift = std::to_string(floor_log2(per_unit));
      return out.compute(32, "add.s32", {out.compute(32, "shr.s32", {narrow_index(out, split.varying), shift}), start});
    });
  }
  const int64_t constant = shared_offset(out.kernel(), memory) / unit + ceil_div(split.constant, per_unit) +
                           (std::max<int64_t>(panel_stride / per_unit, 1) << 16);
  const std::string lower_word = out.compute(32, "add.s32", {start, std::to_string(constant)});
  return out.compute(64, "mov.b64", {braced(Words{lower_word, std::to_string(upper_word)})});
}

std::string factor_name(DType dtype) {
  if (dtype == DType::f8e4m3fn) return "e4m3";
  if (dtype == DType::f8e5m2) return "e5m2";
  require<Unsupported>(dtype == DType::f16 || dtype == DType::bf16 || dtype == DType::f32 || dtype == DType::i8,
                       "warpgroup products take float16, bfloat16, float32, int8 or 8-bit floats, got {}", dtype);
  return matrix_input_name(dtype);
}

void emit_warpgroup_mma(Emitter& out, const Instruction& product) {
  const std::vector<Id>& operands = product.operands;
  const DType input = product.attribute<DType>(5);
  const bool a_is_shared = operands.size() == 6;
  const auto a_transposed = product.attribute<bool>(0);
  const auto b_transposed = product.attribute<bool>(2);
  const bool is_half = input == DType::f16 || input == DType::bf16;
  const ir::Type& sums = out[operands[0]].type;
  require(sums.dtype == compute_type(input), "products of {} need sums of {}, got {}", input, compute_type(input),
          sums.dtype);
  require<Unsupported>(is_half || (!a_transposed && !b_transposed), "only 16-bit matrices can be transposed");
  const std::string a = a_is_shared ? matrix_descriptor(out, operands[4], operands[5], product.attribute(1))
                                    : braced(matrix_input(out, operands[4]));
  const std::string b = matrix_descriptor(out, operands[2], operands[3], product.attribute(3));
  // The signs of A and B, and then whether they are transposed.
  std::string options = is_float(input) ? ", 1, 1" : "";
  if (is_half && a_is_shared) options += a_transposed ? ", 1" : ", 0";
  if (is_half) options += b_transposed ? ", 1" : ", 0";
  out.line("wgmma.mma_async.sync.aligned.m64n{}k{}.{}.{}.{} {}, {}, {}, {}{}", sums.columns, 32 / byte_width(input),
           type_name(sums.dtype), factor_name(product.attribute<DType>(4)), factor_name(input),
           braced(out.words(operands[0])), a, b, out.operand(operands[1]), options);
}

}  // namespace

void emit_hopper(Emitter& out, const Instruction& instruction) {
  out.require_version(80);
  switch (instruction.op) {
    case Op::mbarrier_init:
      return out.line("mbarrier.init.shared::cta.b64 {}, {}", address_at(out, instruction, 0),
                      instruction.attribute(0));
    case Op::mbarrier_arrive:
    case Op::mbarrier_expect: return emit_arrive(out, instruction);
    case Op::mbarrier_wait: return emit_wait(out, instruction);
    case Op::tensor_load: return emit_tensor_load(out, instruction);
    case Op::tensor_store: return emit_tensor_store(out, instruction);
    case Op::tensor_store_commit: return out.line("cp.async.bulk.commit_group");
    case Op::tensor_store_wait: return out.line("cp.async.bulk.wait_group.read {}", instruction.attribute(0));
    case Op::tensor_map_prefetch: return out.line("prefetch.tensormap [{}]", out.operand(instruction.operands[0]));
    case Op::async_fence: return out.line("fence.proxy.async.shared::cta");
    case Op::warpgroup_fence: return out.line("wgmma.fence.sync.aligned");
    case Op::warpgroup_mma: return emit_warpgroup_mma(out, instruction);
    case Op::warpgroup_commit: return out.line("wgmma.commit_group.sync.aligned");
    case Op::warpgroup_wait: return out.line("wgmma.wait_group.sync.aligned {}", instruction.attribute(0));
    case Op::set_registers:
      return out.line("setmaxnreg.{}.sync.aligned.u32 {}", instruction.attribute<bool>(1) ? "inc" : "dec",
                      instruction.attribute(0));
    case Op::partial_barrier:
      return out.line("bar.sync {}, {}", out.operand(instruction.operands[0]), instruction.attribute(0));
    case Op::cluster_barrier:
      out.line("barrier.cluster.arrive.aligned");
      return out.line("barrier.cluster.wait.aligned");
    default: internal_error(formatted("{} was not lowered", instruction.op));
  }
}

}  // namespace treadle::ptx
