#include "onnx/operators/windows.h"

#include <algorithm>

#include "base/error.h"

namespace treadle::onnx {

AutoPad auto_pad_of(const Call& call) {
  if (call.text("auto_pad", "").empty()) return AutoPad::none;
  return static_cast<AutoPad>(call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}));
}

Integers steps_of(const Call& call, std::string_view attribute, size_t axes) {
  Integers steps = call.integers(attribute);
  if (steps.empty()) steps.assign(axes, 1);
  require(
      steps.size() == axes && std::ranges::all_of(steps, [](int64_t step) { return step > 0 && step <= INT32_MAX; }),
      "{} must be {} positive numbers, got {}", attribute, axes, steps);
  return steps;
}

Padding padding_of(const Call& call, const Shape& sizes, const Shape& window) {
  const size_t axes = sizes.size();
  require(window.size() == axes, "a window of shape {} cannot slide over {} axes", ops::describe(window), axes);
  const AutoPad mode = auto_pad_of(call);
  Padding padding{std::vector<Expr>(axes), std::vector<Expr>(axes)};
  if (const Integers pads = call.integers("pads"); mode == AutoPad::none && !pads.empty()) {
    require(pads.size() == 2 * axes, "pads must be {} numbers, got {}", 2 * axes, pads);
    return {{pads.begin(), pads.begin() + axes}, {pads.begin() + axes, pads.end()}};
  }
  if (mode == AutoPad::none || mode == AutoPad::valid) return padding;
  const Integers strides = steps_of(call, "strides", axes);
  const Integers dilations = steps_of(call, "dilations", axes);
  for (size_t i = 0; i < axes; ++i) {
    const Expr reach = (ceil_div(sizes[i], strides[i]) - 1) * strides[i] + (window[i] - 1) * dilations[i] + 1;
    // It takes at most as many values as the stride, so pinning it costs few plans.
    const int64_t total = hints().fix(max(reach - sizes[i], 0));
    padding.before[i] = mode == AutoPad::same_upper ? total / 2 : total - total / 2;
    padding.after[i] = total - padding.before[i];
  }
  return padding;
}

}  // namespace treadle::onnx
