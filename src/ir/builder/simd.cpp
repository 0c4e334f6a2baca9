#include "ir/simd.h"

#include <bit>

#include "base/error.h"
#include "ir/assembler.h"

namespace treadle::ir {
namespace {

void check_rows(Assembler& out, int width) {
  internal_check(out.capabilities().simd_loops, "the device has no SIMD loops");
  internal_check(out.kernel().launch.workgroup_size % width == 0, "rows must divide the workgroup");
}

kernel::Value add_dot(DotKind kind, const kernel::Value& initial, const kernel::Index& count, const StridedRead& a,
                      const kernel::Condition& guard, const StridedRead& b, int width, int64_t detail = 0) {
  Assembler& out = *a.buffer.declaration().assembler();
  check_rows(out, width);
  const bool is_integer = kind == DotKind::pairwise;
  const DType right = is_integer ? DType::u16 : kind == DotKind::quantized ? DType::u32 : DType::f32;
  internal_check(a.buffer.dtype() == (is_integer ? DType::i16 : DType::f32) && b.buffer.dtype() == right,
                 "the operands of dot have the wrong types");
  require(width % 16 == 0, "a tile must be a multiple of 16 wide, got {}", width);
  const DType sum = is_integer ? DType::i32 : DType::f32;
  return {out, out.add({Op::dot,
                        {sum},
                        {initial.in(out, sum).id(), out.index(count), a.buffer.declaration().id(), out.index(a.index),
                         out.index(a.step), out.condition(guard), b.buffer.declaration().id(), out.index(b.index),
                         out.index(b.step)},
                        {static_cast<int64_t>(kind), detail, width}})};
}

}  // namespace

kernel::Value reduce_lanes(const kernel::Value& value, Op combine, int width) {
  Assembler& out = *value.assembler();
  check_rows(out, width);
  if (width == 1) return value;
  return {out, out.add({Op::reduce_lanes, {value.dtype()}, {value.id()}, {static_cast<int64_t>(combine), width}})};
}

kernel::Value dot(const kernel::Value& initial, const kernel::Index& count, const StridedRead& a,
                  const kernel::Condition& guard, const StridedRead& b, int width) {
  return add_dot(DotKind::matrix, initial, count, a, guard, b, width);
}

kernel::Value lanewise_dot(const kernel::Value& initial, const kernel::Index& count, const StridedRead& a,
                           const kernel::Condition& guard, const StridedRead& b, int width) {
  return add_dot(DotKind::lanewise, initial, count, a, guard, b, width);
}

kernel::Value pairwise_dot(const kernel::Index& count, const StridedRead& a, const kernel::Condition& guard,
                           const StridedRead& b, int width) {
  return add_dot(DotKind::pairwise, 0, count, a, guard, b, width);
}

kernel::Value quantized_dot(const kernel::Index& count, const StridedRead& a, const kernel::Condition& guard,
                            const StridedRead& b, const QuantizedPanel& panel) {
  internal_check(panel.width <= 64 && a.step == 1 && b.step == panel.width, "a quantised dot needs dense operands");
  return add_dot(DotKind::quantized, 0, count, a, guard, b, panel.width, std::bit_cast<int64_t>(panel));
}

}  // namespace treadle::ir
