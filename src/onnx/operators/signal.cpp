#include <cmath>
#include <numbers>

#include "onnx/operators/common.h"
#include "ops/matmul.h"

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

/// The first `bins` of the transform over `length` points of x[..., point, part], as a product with the matrix of
/// roots of unity. Points that `x` lacks are zero.
Value transform(const Value& x, const Expr& length, const Expr& bins, bool inverse) {
  require(hints().decide(length > 0), "the length must be positive");
  const Expr parts = x.shape().back();
  require(hints().decide(parts >= 1 && parts <= 2), "the last axis must have size 1 or 2, got the shape {}",
          describe(x.shape()));
  const Expr given = x.shape().end()[-2];
  const Expr points = hints().decide(given < length) ? given : length;
  const Value wide = widen(slice(x, -2, 0, points));
  // Reducing the phase in integers keeps the angles small and exact.
  const Value phase =
      expand_dims(iota(DType::i64, {points}, 0), {1}) * iota(DType::i64, {bins}, 0) % size_value(length);
  const Value angle =
      expand_dims(cast(phase, wide.dtype()) * (inverse ? turn : -turn) / size_value(length, wide.dtype()), {1, 3});
  const Value roots = concat({concat({cos(angle), sin(angle)}, 3), concat({-sin(angle), cos(angle)}, 3)}, 1);
  const Shape batch = sizes_of(x, 0, x.rank() - 2);
  const Value y = matmul(reshape(wide, {sym::product(batch), points * parts}),
                         reshape(slice(roots, 1, 0, parts), {points * parts, bins * 2}));
  return cast(reshape(inverse ? y / size_value(length, y.dtype()) : y, joined(batch, {bins, 2})), x.dtype());
}

Value dft(Call& call) {
  const int64_t axis =
      call.has(2) ? call.fixed_scalar(call.input(2)) : call.integer("axis", call.opset() < 20 ? 1 : -2);
  const Value x = swap_axes(call.input(0), axis, -2);
  const Expr given = x.shape().end()[-2];
  const bool inverse = call.flag("inverse");
  const bool is_half = call.flag("onesided");
  const Expr length = call.has(1) ? call.size(call.input(1)) : inverse && is_half ? 2 * (given - 1) : given;
  if (!inverse || !is_half)
    return swap_axes(transform(x, length, is_half ? length / 2 + 1 : length, inverse), axis, -2);
  // A bin of half a spectrum also stands for its mirror image, unless it is its own.
  const Value copies = from_formula(DType::i32, {given, 1}, [&](const Coordinates& at) {
    return (at[0] * 2 <= length).indicator() + (at[0] > 0 && at[0] * 2 < length).indicator();
  });
  return swap_axes(slice(transform(x * cast(copies, x.dtype()), length, length, true), -1, 0, 1), axis, -2);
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
  return transform(frames, length, call.flag("onesided", true) ? length / 2 + 1 : length, false);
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
