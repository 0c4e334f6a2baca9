#include "ir/simd.h"

#include "base/error.h"
#include "ir/assembler.h"

namespace treadle::ir {
namespace {

void check_rows(Assembler& out, int width) {
  internal_check(out.capabilities().simd_loops, "the device has no SIMD loops");
  internal_check(out.kernel().launch.workgroup_size % width == 0, "rows must divide the workgroup");
}

kernel::Value add_dot(DotKind kind, const kernel::Value& initial, const kernel::Index& count, const StridedRead& a,
                      const kernel::Condition& guard, const StridedRead& b, int width) {
  Assembler& out = *a.buffer.declaration().assembler();
  check_rows(out, width);
  internal_check(a.buffer.dtype() == DType::f32 && b.buffer.dtype() == DType::f32, "dot takes float32");
  require(width % 16 == 0, "a tile must be a multiple of 16 wide, got {}", width);
  return {out, out.add({Op::dot,
                        {DType::f32},
                        {initial.in(out, DType::f32).id(), out.index(count), a.buffer.declaration().id(),
                         out.index(a.index), out.index(a.step), out.condition(guard), b.buffer.declaration().id(),
                         out.index(b.index), out.index(b.step)},
                        {static_cast<int64_t>(kind), width}})};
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

}  // namespace treadle::ir
