// Each element looks for the windows that hold it, so nothing races and the sums have one order.
#include "kernels/pointwise/pointwise.h"
#include "kernels/pool/pool.h"

namespace treadle::kernels {
namespace {

/// The most windows that reach over one element.
Index overlap(const PoolAxis& axis) { return min(ceil_div(axis.span(1), axis.stride), axis.output); }

}  // namespace

void unpool(Recipe& recipe, const std::vector<PoolAxis>& axes, const Input& windows,
            const std::optional<Input>& positions, const Output& spread) {
  Shape overlaps;
  for (const PoolAxis& axis : axes) overlaps.push_back(overlap(axis));
  const Index candidates = sym::product(overlaps);
  for_each_element(
      recipe, "unpool", spread.shape, spread.order, spread.dtype, [&](const Builder& k, const Coordinates& at) {
        const Variable total = k.variable(k.value(compute_type(windows.dtype), 0));
        const auto add_window = [&](const Index& candidate) {
          Coordinates window = sym::unflatten(candidate, overlaps);
          Condition holds = true;
          for (size_t i = 0; i < axes.size(); ++i) {
            const PoolAxis& axis = axes[i];
            const Index padded = at[i] + axis.pad_before;
            window[i] = min(padded / axis.stride, axis.output - 1) - window[i];
            const Index offset = padded - window[i] * axis.stride;
            holds = holds && window[i] >= 0 && offset < axis.span(1) && equal(offset % axis.dilation, 0);
          }
          Value share = windows.load(k, window, holds);
          if (positions)
            share = select(equal(positions->load(k, window, holds), sym::flatten(at, spread.shape)), share, 0);
          total.set(total.get() + share);
        };
        k.loop(candidates, add_window, (candidates <= 9).always() ? kernel::LoopHint::unroll : kernel::LoopHint::none);
        spread.store(k, at, total.get(), true);
      });
}

}  // namespace treadle::kernels
