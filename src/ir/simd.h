#pragma once

#include "ir/op.h"
#include "treadle/kernel/builder.h"

// What kernels for a device with `simd_loops` may also use. They see their workgroup as rows of `width` neighbouring
// invocations, with one width in a kernel. Every invocation must reach these operations.
namespace treadle::ir {

/// Combines `value` over each row, or over the workgroup if `width` is its size, by `add`, `multiply`, `min` or `max`.
kernel::Value reduce_lanes(const kernel::Value& value, Op combine, int width);

/// The float32 elements `index + k * step` of a buffer. The step is the same throughout the workgroup.
struct StridedRead {
  kernel::Buffer buffer;
  kernel::Index index;
  kernel::Index step = 1;
};

/// A tile of a matrix product: `initial` plus the sum, for k below `count`, of `a[k]` times the element that lies as
/// many places after `b[k]` as the invocation lies in its row. `a.index` and `guard` may differ between rows, and
/// nothing is added where the guard fails. `width` is a multiple of 16.
kernel::Value dot(const kernel::Value& initial, const kernel::Index& count, const StridedRead& a,
                  const kernel::Condition& guard, const StridedRead& b, int width);

/// As `dot`, but the element of A also moves with the invocation's place in its row. The count, the guard and both
/// indices may differ between rows.
kernel::Value lanewise_dot(const kernel::Value& initial, const kernel::Index& count, const StridedRead& a,
                           const kernel::Condition& guard, const StridedRead& b, int width);

/// The first attribute of `Op::dot`.
enum class DotKind : uint8_t { matrix, lanewise };

}  // namespace treadle::ir
