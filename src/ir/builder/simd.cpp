#include "ir/simd.h"

#include "base/error.h"
#include "ir/assembler.h"

namespace treadle::ir {
namespace {

void check_rows(Assembler& out, int width) {
  internal_check(out.capabilities().simd_loops, "the device has no SIMD loops");
  internal_check(out.kernel().launch.workgroup_size % width == 0, "rows must divide the workgroup");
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
  Assembler& out = *a.buffer.declaration().assembler();
  check_rows(out, width);
  internal_check(a.buffer.dtype() == DType::f32 && b.buffer.dtype() == DType::f32 && width % 16 == 0,
                 "dot takes float32 rows that are a multiple of 16 wide");
  return {out, out.add({Op::dot,
                        {DType::f32},
                        {initial.in(out, DType::f32).id(), out.index(count), a.buffer.declaration().id(),
                         out.index(a.index), out.index(a.step), out.condition(guard), b.buffer.declaration().id(),
                         out.index(b.index), out.index(b.step)},
                        {width}})};
}

}  // namespace treadle::ir
