// Depthwise convolution on a device with SIMD loops: rows are pixels and columns are channels. The taps along the last
// axis that fall inside x are one `ir::lanewise_dot`.
#include <algorithm>

#include "base/error.h"
#include "ir/simd.h"
#include "kernels/conv/conv.h"
#include "kernels/gemm/simd.h"
#include "kernels/pointwise/pointwise.h"

namespace treadle::kernels {
namespace {

/// `w` is [tap, channel].
Value sum_window(const Builder& k, const ConvProblem& problem, const Strided& x, const Strided& w,
                 const Coordinates& first, const Condition& has_row, int width) {
  const ConvAxis& axis = problem.axes.back();
  const Index& line_taps = problem.w.shape.back();
  const Index start = first.back() * axis.stride - axis.pad_before;
  const Index skipped = max(ceil_div(-start, axis.dilation), 0);
  const Index count = min(ceil_div(problem.x.shape.back() - start, axis.dilation), line_taps) - skipped;

  const Variable sum = k.variable(k.value(DType::f32, 0));
  k.loop(problem.taps() / line_taps, [&](const Index& line) {
    Coordinates at = problem.input_at(first, first[1], line * line_taps).at;
    Condition inside = has_row;
    for (size_t i = 2; i + 1 < at.size(); ++i) inside = inside && within(at[i], problem.x.shape[i]);
    at.back() += skipped * axis.dilation;
    sum.set(ir::lanewise_dot(sum.get(), count, {x.memory.in(k), x.index(at), x.strides.back() * axis.dilation}, inside,
                             {w.memory.in(k), w.index({line * line_taps + skipped, first[1]}), w.strides[0]}, width));
  });
  return sum.get();
}

void build_simd_depthwise(Recipe& recipe, const ConvProblem& problem, const Config& config) {
  const int rows = config.at("pixels");
  const int width = config.at("channels");
  require(rows > 0 && width > 0 && problem.groups % width == 0, "channels must divide {}, got {}", problem.groups,
          runtime::describe(config));
  const Strided x = arranged(recipe, gemm::as_float32(problem.x), sym::channels_last_order(problem.x.shape.size()));
  const Strided w =
      materialize(recipe, DType::f32, {problem.taps(), problem.groups}, [&](const Builder& k, const Coordinates& at) {
        return problem.w.load(k, problem.weight_at(at[1], 0, at[0]), true);
      });
  const Index pixels = sym::product(problem.pixel_shape());
  const Shape tiles{ceil_div(pixels, rows), problem.groups / width};
  recipe.kernel("conv_depthwise", {sym::product(tiles), rows * width}, [&](const Builder& k) {
    const Coordinates tile = sym::unflatten(k.workgroup_index(), tiles);
    const Index pixel = tile[0] * rows + k.local_index() / width;
    const Condition has_row = gemm::in_tiled_range(pixel, pixels, rows);
    const Value sum = sum_window(k, problem, x, w, problem.output_at(pixel, tile[1] * width), has_row, width);
    problem.y.store(k, problem.output_at(pixel, tile[1] * width + k.local_index() % width), sum, has_row);
  });
}

std::vector<Config> configurations(const ConvProblem& problem, const Capabilities&, sym::Hints&) {
  constexpr int most_lanes = 2048;
  std::vector<Config> space;
  for (int width = 256; width > 0 && space.size() < 2; width -= 16) {
    if (problem.groups % width == 0) space.push_back({{"channels", width}, {"pixels", most_lanes / width}});
  }
  return space;
}

}  // namespace

const Variant<ConvProblem> simd_depthwise_conv{
    .name = "simd_depthwise",
    .applies = [](const ConvProblem& problem, const Capabilities& capabilities) -> Condition {
      const bool is_depthwise = problem.group_channels() == 1 && problem.group_outputs() == 1 && !problem.axes.empty();
      return is_depthwise && problem.groups % 16 == 0 && gemm::has_simd_product(problem.x.dtype, capabilities) &&
             problem.taps() > 0;
    },
    .configurations = configurations,
    .build = build_simd_depthwise,
};

}  // namespace treadle::kernels
