#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "onnx/operators/common.h"
#include "ops/fft.h"

namespace treadle::onnx {
namespace {

constexpr double turn = 2 * std::numbers::pi;

/// A sum of cosines with these weights.
Value window(Call& call, double constant, double first, double second) {
  const Expr size = call.size(call.input(0));
  const DType dtype = call.dtype("output_datatype", DType::f32);
  const DType real = dtype == DType::f64 ? dtype : DType::f32;
  const Value angle = iota(real, {size}, 0) * turn / size_value(call.flag("periodic", true) ? size : size - 1, real);
  return cast(constant - first * cos(angle) + second * cos(angle * 2), dtype);
}

/// Of `x`, whose last axis holds real numbers, or both parts of complex ones. `axis` is one of the others.
Value spectrum(const Value& x, int axis, int64_t length, bool inverse, bool is_half) {
  const int64_t parts = hints().fix(x.shape().back());
  require(parts == 1 || parts == 2, "the last axis must have size 1 or 2, got the shape {}", describe(x.shape()));
  const Value real = parts == 1 ? squeeze(x, {-1}) : Value();
  if (real && is_half && !inverse) return interleave(real_fft(real, axis, length));
  const Parts points = real ? Parts{real} : deinterleave(x);
  const double scale = 1 / static_cast<double>(length);
  if (inverse && is_half) return expand_dims(inverse_real_fft(points, axis, length, scale), {-1});
  const Value whole = interleave(inverse ? inverse_fft(points, axis, length, scale) : fft(points, axis, length));
  return is_half ? slice(whole, axis, 0, length / 2 + 1) : whole;
}

Value dft(Call& call) {
  const Value x = call.input(0);
  const int axis = normalize_axis(
      call.has(2) ? call.fixed_scalar(call.input(2)) : call.integer("axis", call.opset() < 20 ? 1 : -2), x.rank());
  require(axis + 1 < x.rank(), "the last axis holds the parts of each number, and cannot be transformed");
  const Expr given = x.shape()[axis];
  const bool inverse = call.flag("inverse");
  const bool is_half = call.flag("onesided");
  const Expr length = call.has(1) ? call.size(call.input(1)) : inverse && is_half ? 2 * (given - 1) : given;
  return cast(spectrum(x, axis, hints().fix(length), inverse, is_half), x.dtype());
}

/// PyTorch exports a phase as `atan(imaginary / real)`, with pi added if `imaginary > 0` and else taken away. An exact
/// zero then gives -pi for pi, or NaN, and ruins vocoders such as Kokoro's. ONNX Runtime escapes through its rounding
/// errors, except at the powers of two, where it is exact too. They put a negative bin 0 above the axis, and a negative
/// last bin below it.
Value off_the_real_axis(const Value& bins) {
  const auto [real, imaginary] = deinterleave(bins);
  const Value tiny = scalar(real.dtype(), std::numeric_limits<float>::min());
  const Value nudge = where(equal(iota(DType::i32, real.shape(), 2), 0), tiny, -tiny);
  return interleave({real, where(equal(imaginary, 0), nudge, imaginary)});
}

Value stft(Call& call) {
  const Value signal = call.input(0).rank() == 2 ? expand_dims(call.input(0), {2}) : call.input(0);
  require_rank(signal, 3, 3, "the signal");
  const int64_t step = call.fixed_scalar(call.input(1));
  const Expr length = call.has(3) ? call.fixed_scalar(call.input(3)) : call.input(2).size();
  const Shape& s = signal.shape();
  require(step > 0 && hints().decide(length <= s[1]), "frames need a positive step, and must fit in the signal");
  Value frames = reindex(signal, {s[0], (s[1] - length) / step + 1, length, s[2]},
                         [&](const Coordinates& at) { return Coordinates{at[0], at[1] * step + at[2], at[3]}; });
  if (call.has(2)) frames = frames * expand_dims(call.input(2), {1});
  const int64_t points = hints().fix(length);
  const Value bins = spectrum(frames, 2, points, false, call.flag("onesided", true));
  const bool stays_exact = hints().fix(s[2]) == 2 || std::has_single_bit(static_cast<uint64_t>(points));
  return cast(stays_exact ? bins : off_the_real_axis(bins), signal.dtype());
}

Value mel_weights(Call& call) {
  const Expr bands = call.size(call.input(0));
  const Expr length = call.size(call.input(1));
  const auto real = [&](size_t input) { return cast(as_scalar(call.input(input)), DType::f32); };
  // Mels are proportional to this logarithm, so even steps in one are even in the other.
  const Value lowest = log(1 + real(3) / 700);
  const Value mels =
      lowest + iota(DType::f32, {bands + 2}, 0) * (log(1 + real(4) / 700) - lowest) / size_value(bands + 2, DType::f32);
  const Value edges = floor(700 * (exp(mels) - 1) * size_value(length + 1, DType::f32) / real(2));
  const Value left = slice(edges, 0, 0, bands);
  const Value centre = slice(edges, 0, 1, bands);
  const Value right = slice(edges, 0, 2, bands);
  const Value bin = iota(DType::f32, {length / 2 + 1, 1}, 0);
  const Value slope = where(bin < centre, (bin - left) / (centre - left), (right - bin) / (right - centre));
  return cast(where(equal(bin, centre), 1, where((bin > left) & (bin < right), slope, 0)),
              call.dtype("output_datatype", DType::f32));
}

}  // namespace

void add_signal(Registry& registry) {
  registry.add("BlackmanWindow", [](Call& call) { return window(call, 0.42, 0.5, 0.08); });
  registry.add("DFT", dft);
  registry.add("HammingWindow", [](Call& call) { return window(call, 25.0 / 46, 21.0 / 46, 0); });
  registry.add("HannWindow", [](Call& call) { return window(call, 0.5, 0.5, 0); });
  registry.add("MelWeightMatrix", mel_weights);
  registry.add("STFT", stft);
}

}  // namespace treadle::onnx
