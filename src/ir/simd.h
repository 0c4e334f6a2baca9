#pragma once

#include "ir/op.h"
#include "ir/quantized_panel.h"
#include "treadle/kernel/builder.h"

// What kernels for a device with `simd_loops` may also use. They see their workgroup as rows of `width` neighbouring
// invocations, with one width in a kernel. Every invocation must reach these operations.
namespace treadle::ir {

/// Combines `value` over each row, or over the workgroup if `width` is its size, by `add`, `multiply`, `min` or `max`.
kernel::Value reduce_lanes(const kernel::Value& value, Op combine, int width);

/// The elements `index + k * step` of a buffer. The step is the same throughout the workgroup.
struct StridedRead {
  kernel::Buffer buffer;
  kernel::Index index;
  kernel::Index step = 1;
};

/// A tile of a float32 matrix product: `initial` plus the sum, for k below `count`, of `a[k]` times the element that
/// lies as many places after `b[k]` as the invocation lies in its row. `a.index` and `guard` may differ between rows,
/// and nothing is added where the guard fails. `width` is a multiple of 16.
kernel::Value dot(const kernel::Value& initial, const kernel::Index& count, const StridedRead& a,
                  const kernel::Condition& guard, const StridedRead& b, int width);

/// As `dot`, but the element of A also moves with the invocation's place in its row. The count, the guard and both
/// indices may differ between rows.
kernel::Value lanewise_dot(const kernel::Value& initial, const kernel::Index& count, const StridedRead& a,
                           const kernel::Condition& guard, const StridedRead& b, int width);

/// As `dot` from 0, in int32, with two products for each k: of the int16 at `a[k]` and the one after it, with the low
/// and the high int8 of B's uint16.
kernel::Value pairwise_dot(const kernel::Index& count, const StridedRead& a, const kernel::Condition& guard,
                           const StridedRead& b, int width);

/// As `dot` from 0, with the weights of the panel that starts at `b.index`. `count` is a whole number of its blocks.
kernel::Value quantized_dot(const kernel::Index& count, const StridedRead& a, const kernel::Condition& guard,
                            const StridedRead& b, const QuantizedPanel& panel);

/// The first attribute of `Op::dot`. The second of a quantised one is the bits of its panel.
enum class DotKind : uint8_t { matrix, lanewise, pairwise, quantized };

}  // namespace treadle::ir
