#include "ops/quantized_products.h"

#include <algorithm>

#include "base/error.h"
#include "base/math.h"
#include "graph/primitives/quantized.h"
#include "ops/codes.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/views.h"

namespace treadle::ops {
namespace {

/// The same numbers as int8 codes and an int32 zero point, which is empty if it is known to be 0.
Centred with_signed_codes(const Centred& x) {
  const int shift = x.codes.dtype() == DType::u8 ? 128 : 0;
  if (is_everywhere(x.zero, shift)) return {as_signed_bytes(x.codes), {}};
  const Value zero = x.zero ? cast(x.zero, DType::i32) : scalar(DType::i32, 0);
  return {as_signed_bytes(x.codes), shift != 0 ? zero - shift : zero};
}

Value less_zero(const Centred& x, DType dtype) {
  return x.zero ? cast(x.codes, dtype) - cast(x.zero, dtype) : cast(x.codes, dtype);
}

/// x[batch, channel, space...] as [group, batch * place, window * channel in the group], for a result of `shape`.
Value patches_of(const Centred& x, const Shape& weights, const Shape& shape, const ConvOptions& options) {
  const int axes = x.codes.rank() - 2;
  std::vector<Expr> before(2);
  std::vector<Expr> after(2);
  before.insert(before.end(), options.pads_before.begin(), options.pads_before.end());
  after.insert(after.end(), options.pads_after.begin(), options.pads_after.end());
  const Value padded = pad(x.codes, before, after, x.zero ? cast(x.zero, DType::i8) : scalar(DType::i8, 0));

  Shape split{options.groups, shape[0]};
  split.insert(split.end(), shape.begin() + 2, shape.end());
  split.insert(split.end(), weights.begin() + 2, weights.end());
  split.push_back(weights[1]);
  const Value windows = reindex(padded, split, [&](const Coordinates& at) {
    Coordinates from{at[1], at[0] * weights[1] + at.back()};
    for (int i = 0; i < axes; ++i)
      from.push_back(at[2 + i] * options.strides[i] + at[2 + axes + i] * options.dilations[i]);
    return from;
  });
  const std::span<const Expr> sizes(split);
  return reshape(windows,
                 {options.groups, sym::product(sizes.subspan(1, 1 + axes)), sym::product(sizes.subspan(2 + axes))});
}

/// How many steps of the depth share their parameters in a packed matrix; nothing if it cannot be packed.
std::optional<int> packed_block(const Quantized& b) {
  const std::optional<int64_t> depth = b.codes.shape()[0].constant();
  if (!depth || !(b.codes.size() > 0).always() || !b.codes.size().constant() || bit_width(b.format) > 8) return {};
  const bool is_whole = b.scale.shape()[0] == 1 && (!b.zero || b.zero.shape()[0] == 1);
  const int64_t block = is_whole ? round_up(*depth, 32) : b.blocks[0];
  return block % (32 / bit_width(b.format)) == 0 && block < INT32_MAX ? std::optional<int>(block) : std::nullopt;
}

/// Whether the codes are 8-bit floats, with a scale that varies at most along `axis`.
bool has_float8_codes(const Quantized& x, int64_t axis) {
  return !x.table && is_float(x.format) && bit_width(x.format) == 8 && x.format != DType::f8e8m0 &&
         is_everywhere(x.zero, 0) && varies_only_along(x, axis);
}

Value scaled_sums(const Value& sums, const Value& first, const Value& second, DType dtype) {
  return cast(cast(sums, DType::f32) * (cast(first, DType::f32) * cast(second, DType::f32)), dtype);
}

}  // namespace

Value integer_matmul(const Centred& a, const Centred& b) {
  if (a.codes.rank() < 2 || b.codes.rank() < 2) return matmul(less_zero(a, DType::i32), less_zero(b, DType::i32));
  const auto [left, left_zero] = with_signed_codes(a);
  const auto [right, right_zero] = with_signed_codes(b);
  Value sums = widening_matmul(left, right);
  // (a - y)(b - z) = ab - yb - z(a - y). Broadcasting first keeps these terms in the product's epilogue, and so does
  // putting them on the left, where they are scheduled before it.
  const auto spread = [&](const Value& x) { return broadcast_to(x, sums.shape()); };
  Value excess;
  if (left_zero) excess = spread(left_zero) * sum(cast(right, DType::i32), {-2});
  if (right_zero) {
    const Value by_row = spread(right_zero) * sum(less_zero({left, left_zero}, DType::i32), {-1});
    excess = excess ? excess + by_row : by_row;
  }
  return excess ? -excess + sums : sums;
}

Value integer_conv(const Centred& x, const Centred& w, const ConvOptions& options) {
  Value as_floats = conv(less_zero(x, DType::f32), less_zero(w, DType::f32), options);
  const Shape& weights = w.codes.shape();
  const Expr depth = sym::product(std::span(weights).subspan(1));
  // Small groups would leave a product's tiles empty, and their sums are exact in float32.
  if (options.groups > 1 && hints().decide(depth * (255 * 255) < 1 << 24)) return cast(as_floats, DType::i32);

  const Shape& shape = as_floats.shape();
  const int last = as_floats.rank() - 1;
  Centred left = with_signed_codes(x);
  if (left.zero) left.zero = reshape(left.zero, {});
  left.codes = patches_of(left, weights, shape, options);
  const Expr outputs = weights[0] / options.groups;
  const Centred right{
      swap_axes(reshape(move_axis(w.codes, 1, last), {options.groups, outputs, depth}), 1, 2),
      w.zero ? reshape(w.zero, w.zero.size() == 1 ? Shape() : Shape{options.groups, 1, outputs}) : w.zero};
  Shape channels_last = shape;
  std::rotate(channels_last.begin() + 1, channels_last.begin() + 2, channels_last.end());
  const Value sums = integer_matmul(left, right);
  return move_axis(reshape(options.groups > 1 ? swap_axes(sums, 0, 1) : sums, channels_last), last, 1);
}

PackedOperands packed_operands(const Quantized& b, int64_t matrices) {
  const int block = packed_block(b).value_or(0);
  internal_check(block > 0, "expected weights that can stay packed");
  const int bits = bit_width(b.format);
  const int middle = 1 << (bits - 1);
  const Expr& depth = b.codes.shape()[0];
  const Expr columns = b.codes.shape()[1] / matrices;
  const auto by_block = [&](const Value& parameter, DType dtype) {
    return reindex(cast(parameter, dtype), {matrices, columns, ceil_div(depth, block)}, [&](const Coordinates& at) {
      const Expr column = at[0] * columns + at[1];
      return Coordinates{parameter.shape()[0] == 1 ? 0 : at[2], parameter.shape()[1] == 1 ? 0 : column / b.blocks[1]};
    });
  };
  // Flipping a signed code's top bit adds `middle` to it.
  const int bias = is_signed_integer(b.format) ? middle : 0;
  const Value codes = bias != 0 ? bitcast(b.codes, DType::u8) ^ bias : b.codes;
  std::vector<Value> inputs{reshape(swap_axes(codes, 0, 1), {matrices, columns, depth}), by_block(b.scale, DType::f32)};
  if (b.table || is_float(b.format)) {
    inputs.push_back(b.table ? b.table : decode(iota(DType::u8, {1 << bits}, 0), b.format));
  } else if (!is_everywhere(b.zero, middle - bias)) {
    const Value zero = b.zero ? b.zero : reshape(scalar(DType::i32, 0), {1, 1});
    inputs.push_back(by_block(zero, is_float(zero.dtype()) ? DType::f32 : DType::i32) + bias);
  }
  return {std::move(inputs), bits, block};
}

Value matmul(const Value& a, const Quantized& b) {
  const bool takes_operands = a.rank() > 0 && b.codes.rank() == 2 && a.dtype() == b.dtype &&
                              compute_type(a.dtype()) == DType::f32 &&
                              (is_integer(b.format) || is_everywhere(b.zero, 0));
  const std::optional<int> block = takes_operands ? packed_block(b) : std::nullopt;
  if (!block || !hints().decide(equal(a.shape().back(), b.codes.shape()[0]))) return matmul(a, dequantize(b));
  Shape shape(a.shape().begin(), a.shape().end() - 1);
  const Value product = picked_matmul(reshape(a, {1, sym::product(shape), b.codes.shape()[0]}), b, 1, {});
  shape.push_back(b.codes.shape()[1]);
  return reshape(product, shape);
}

Value picked_matmul(const Value& a, const Quantized& b, int64_t matrices, const Value& picks) {
  auto [inputs, bits, block] = packed_operands(b, matrices);
  const Shape shape{a.shape()[0], a.shape()[1], inputs[0].shape()[1]};
  inputs.insert(inputs.begin(), a);
  if (picks) inputs.push_back(picks);
  return apply_primitive(graph::QuantizedMatmul(bits, block, static_cast<bool>(picks)), std::move(inputs),
                         {a.dtype(), shape});
}

Value matmul(const Quantized& a, const Quantized& b) {
  if (a.codes.rank() < 2 || b.codes.rank() < 2) return matmul(dequantize(a), b);
  // A few rows are bound by reading the weights, which the packed product does best.
  if (has_float8_codes(a, -2) && has_float8_codes(b, -1) &&
      hints().decide(a.codes.size() > 16 * a.codes.shape().back())) {
    const Value sums = float8_matmul(a.codes, a.format, b.codes, b.format, bit_width(a.dtype) == 16);
    return scaled_sums(sums, a.scale, b.scale, a.dtype);
  }
  if (!has_byte_codes(a, -2) || !has_byte_codes(b, -1)) return matmul(dequantize(a), b);
  return scaled_sums(integer_matmul({a.codes, a.zero}, {b.codes, b.zero}), a.scale, b.scale, a.dtype);
}

Value conv(const Quantized& x, const Quantized& w, const ConvOptions& options) {
  if (!has_byte_codes(x) || !has_byte_codes(w, 0)) return conv(dequantize(x), dequantize(w), options);
  const Value sums = integer_conv({x.codes, x.zero}, {w.codes, w.zero}, options);
  return scaled_sums(sums, x.scale, swap_axes(w.scale, 0, 1), x.dtype);
}

}  // namespace treadle::ops
