#include <algorithm>
#include <cmath>

#include "onnx/operators/common.h"

namespace treadle::onnx {
namespace {

enum class Mode : uint8_t { nearest, linear, cubic };
enum class Transform : uint8_t {
  half_pixel,
  half_pixel_symmetric,
  pytorch_half_pixel,
  align_corners,
  asymmetric,
  tf_half_pixel_for_nn,
  tf_crop_and_resize
};
enum class Rounding : uint8_t { prefer_floor, prefer_ceil, floor, ceil };

struct ResizedAxis {
  int axis = 0;
  Expr from;
  Expr to;
  std::optional<double> scale;  ///< Nothing if it is just `to / from`.
  double region_start = 0;
  double region_end = 1;
};

Value real(const Expr& size) { return size_value(size, DType::f32); }

Transform transform_of(const Call& call) {
  if (call.opset() < 11) return Transform::asymmetric;
  return static_cast<Transform>(call.choice(
      "coordinate_transformation_mode", {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                         "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}));
}

/// Where each output lies in the input. Multiplying before dividing keeps whole results whole.
Value source_positions(Transform transform, const ResizedAxis& line) {
  const Value at = iota(DType::f32, {line.to}, 0);
  const Value last = real(line.from - 1);
  const Value exact_size = line.scale ? real(line.from) * *line.scale : real(line.to);
  const auto unscaled = [&](const Value& x) {
    return line.scale ? x / *line.scale : x * real(line.from) / real(line.to);
  };
  const Value is_single = exact_size <= 1;
  switch (transform) {
    case Transform::asymmetric: return unscaled(at);
    case Transform::tf_half_pixel_for_nn: return unscaled(at + 0.5);
    // By the whole size, as PyTorch and ONNX Runtime have it. ONNX's own cases keep its fraction, and miss the corner.
    case Transform::align_corners: return at * last / real(max(line.to - 1, 1));
    case Transform::pytorch_half_pixel: return where(real(line.to) <= 1, 0, unscaled(at + 0.5) - 0.5);
    case Transform::half_pixel_symmetric:
      return real(line.from) * 0.5 * (1 - real(line.to) / exact_size) + unscaled(at + 0.5) - 0.5;
    case Transform::tf_crop_and_resize: {
      const Value extent = last * (line.region_end - line.region_start);
      return last * line.region_start + where(is_single, extent * 0.5, at * extent / (exact_size - 1));
    }
    default: return unscaled(at + 0.5) - 0.5;
  }
}

Value sample(const Value& x, const ResizedAxis& line, const Value& whole_positions) {
  return take(x, cast(minimum(maximum(whole_positions, 0), real(line.from - 1)), DType::i32), line.axis);
}

Value nearest(const Call& call, const Value& x, const ResizedAxis& line, const Value& positions) {
  auto rounding =
      static_cast<Rounding>(call.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
  if (call.opset() < 11) rounding = line.scale < 1 ? Rounding::ceil : Rounding::floor;
  switch (rounding) {
    case Rounding::prefer_floor: return sample(x, line, ceil(positions - 0.5));
    case Rounding::prefer_ceil: return sample(x, line, floor(positions + 0.5));
    case Rounding::floor: return sample(x, line, floor(positions));
    default: return sample(x, line, ceil(positions));
  }
}

Value filter(const Call& call, Mode mode, const Value& d) {
  if (mode == Mode::linear) return maximum(1 - d, 0);
  const double a = call.real("cubic_coeff_a", -0.75);
  return where(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1, where(d < 2, (((d - 5) * d + 8) * d - 4) * a, 0));
}

Value interpolate(const Call& call, Mode mode, const Value& x, const ResizedAxis& line, const Value& positions) {
  // Antialiasing stretches the filter by as much as the axis shrinks.
  double stretch = 1;
  if (call.flag("antialias"))
    stretch = std::max(
        1.0, line.scale ? 1 / *line.scale
                        : static_cast<double>(hints().fix(line.from)) / static_cast<double>(hints().fix(line.to)));
  const auto reach = static_cast<int64_t>(std::ceil((mode == Mode::linear ? 1 : 2) * stretch));
  const Value centres = expand_dims(positions, {1});
  const Value taps = floor(centres) + iota(DType::f32, {2 * reach}, 0) - (reach - 1);
  Value weights = filter(call, mode, abs(taps - centres) / stretch);
  if (call.flag("exclude_outside")) weights = where((taps >= 0) & (taps < real(line.from)), weights, 0);
  if (call.flag("exclude_outside") || stretch > 1) weights = weights / sum(weights, {1});
  weights = cast(weights, x.dtype());
  if (reach > 2) {
    const Value spread = reshape(weights, joined(weights.shape(), Shape(x.rank() - line.axis - 1, 1)));
    return squeeze(sum(sample(x, line, taps) * spread, {line.axis + 1}), {line.axis + 1});
  }
  Value total;
  for (int64_t tap = 0; tap < 2 * reach; ++tap) {
    const Value term = sample(x, line, squeeze(slice(taps, 1, tap, 1), {1})) *
                       along_axis(slice(weights, 1, tap, 1), line.axis, x.rank());
    total = total ? total + term : term;
  }
  return total;
}

Expr scaled_size(Call& call, const Expr& size, double scale) {
  require(scale > 0 && scale < 1e9, "a scale must be positive, got {}", scale);
  if (scale == std::floor(scale)) return size * static_cast<int64_t>(scale);
  // ONNX Runtime multiplies in float32, so that 0.6 of 5 is 3.
  return call.size(cast(real(size) * scale, DType::i64));
}

void keep_aspect_ratio(std::vector<ResizedAxis>& lines, bool fits_within) {
  std::vector<double> ratios;
  for (const ResizedAxis& line : lines)
    ratios.push_back(static_cast<double>(hints().fix(line.to)) / static_cast<double>(hints().fix(line.from)));
  for (ResizedAxis& line : lines) {
    line.scale = fits_within ? std::ranges::min(ratios) : std::ranges::max(ratios);
    line.to = std::llround(static_cast<float>(*line.scale * static_cast<double>(hints().fix(line.from))));
  }
}

std::vector<ResizedAxis> axes_of(Call& call) {
  const Value x = call.input(0);
  const Axes axes = call.has_attribute("axes") ? call.integers("axes") : axis_range(0, x.rank());
  const size_t scales_input = call.opset() < 11 ? 1 : 2;
  const std::vector<Expr> sizes = call.has(3) ? call.sizes(call.input(3)) : std::vector<Expr>();
  const std::vector<double> scales =
      sizes.empty() && call.has(scales_input) ? call.numbers(call.input(scales_input)) : call.reals("scales");
  require(std::max(sizes.size(), scales.size()) == axes.size(), "it needs {} sizes or scales", axes.size());
  const bool crops = transform_of(call) == Transform::tf_crop_and_resize;
  const std::vector<double> region = crops ? call.numbers(call.input(1)) : std::vector<double>();
  require(!crops || region.size() == 2 * axes.size(), "roi must have {} numbers, got {}", 2 * axes.size(),
          region.size());
  std::vector<ResizedAxis> lines;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = normalize_axis(axes[i], x.rank());
    const Expr& from = x.shape()[axis];
    lines.push_back(sizes.empty() ? ResizedAxis{axis, from, scaled_size(call, from, scales[i]), scales[i]}
                                  : ResizedAxis{axis, from, sizes[i]});
    if (crops) std::tie(lines[i].region_start, lines[i].region_end) = std::pair(region[i], region[axes.size() + i]);
  }
  const size_t policy = call.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (policy != 0 && !sizes.empty()) keep_aspect_ratio(lines, policy == 1);
  return lines;
}

Value resize(Call& call) {
  const Value x = call.input(0);
  const auto mode = call.text("mode", "") == "bilinear"
                        ? Mode::linear
                        : static_cast<Mode>(call.choice("mode", {"nearest", "linear", "cubic"}));
  const Transform transform = transform_of(call);
  Value y = mode == Mode::nearest ? x : is_float(x.dtype()) ? widen(x) : cast(x, DType::f32);
  Value inside;
  for (const ResizedAxis& line : axes_of(call)) {
    const bool is_whole = line.region_start == 0 && line.region_end == 1;
    if (is_whole && line.scale.value_or(1) == 1 && hints().decide(equal(line.from, line.to))) continue;
    const Value positions = source_positions(transform, line);
    y = mode == Mode::nearest ? nearest(call, y, line, positions) : interpolate(call, mode, y, line, positions);
    if (is_whole) continue;
    const Value here = along_axis((positions >= 0) & (positions <= real(line.from - 1)), line.axis, x.rank());
    inside = inside ? inside & here : here;
  }
  return cast(inside ? where(inside, y, call.real("extrapolation_value", 0)) : y, x.dtype());
}

}  // namespace

void add_resize(Registry& registry) {
  registry.add("Resize", resize);
  registry.add("Upsample", resize);
}

}  // namespace treadle::onnx
