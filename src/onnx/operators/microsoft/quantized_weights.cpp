// Operators whose weights are quantised, and whose results are floats.
#include <numeric>

#include "onnx/operators/common.h"
#include "onnx/operators/microsoft/groups.h"
#include "onnx/operators/quantization.h"
#include "onnx/operators/recurrent.h"

namespace treadle::onnx {
namespace {

DType unsigned_format(int64_t bits) {
  require<Unsupported>(bits == 2 || bits == 4 || bits == 8, "it takes 2, 4 or 8 bits, got {}", bits);
  return bits == 8 ? DType::u8 : bits == 4 ? DType::u4 : DType::u2;
}

/// The first `count` codes of each of the `lines`, which start on whole bytes.
Value codes_in_lines(const Value& bytes, DType format, const Shape& lines, const Expr& count) {
  require(bytes.dtype() == DType::u8, "packed codes must be uint8, got {}", bytes.dtype());
  const Value matrix = reshape(bytes, joined(lines, {-1}));
  const Shape shape = joined(lines, {matrix.shape().back() * (8 / bit_width(format))});
  require(hints().decide(count <= shape.back()), "packed codes of shape {} are too few", describe(bytes.shape()));
  return slice(format == DType::u8 ? matrix : unpack_codes(reshape(bytes, {bytes.size()}), format, shape), -1, 0,
               count);
}

int64_t positive(const Call& call, std::string_view attribute, std::optional<int64_t> fallback = {}) {
  const int64_t value = call.integer(attribute, fallback);
  require(value > 0 && value <= INT32_MAX, "{} must be positive, got {}", attribute, value);
  return value;
}

/// B[column, block, byte] holds each column's weights, in blocks that share a scale and a zero point.
Value matmul_n_bits(Call& call) {
  require<Unsupported>(call.integer("weight_prepacked", 0) == 0,
                       "weights that were packed for one GPU are not supported");
  const DType format = unsigned_format(call.integer("bits", 4));
  const Expr columns = positive(call, "N");
  const Expr depth = positive(call, "K");
  int64_t block = positive(call, "block_size");
  const Expr blocks = ceil_div(depth, block);
  Value scale = reshape(call.input(2), {columns, blocks});
  Value zero = scalar(DType::i32, 1 << (bit_width(format) - 1));
  if (call.has(3)) {
    const Value given = call.input(3);
    zero = is_float(given.dtype()) ? reshape(given, scale.shape()) : codes_in_lines(given, format, {columns}, blocks);
  }
  if (call.has(4)) {
    // Each step of the depth names its block.
    const Value groups = slice(call.input(4), 0, 0, min(depth, call.input(4).size()));
    scale = take(scale, groups, 1);
    if (call.has(3)) zero = take(zero, groups, 1);
    block = 1;
  }
  const Quantized weights =
      quantized(codes_in_lines(call.input(1), format, {columns}, depth), format, scale, zero, 1, block);
  return plus_input(matmul(call.input(0), transpose(weights, {1, 0})), call, 5);
}

/// What the codes of bitsandbytes stand for: its 4-bit floats, or quantiles of the normal distribution.
Value bitsandbytes_table(bool is_normal) {
  if (is_normal) {
    return float_list({-1, -0.6961928009986877, -0.5250730514526367, -0.39491748809814453, -0.28444138169288635,
                       -0.18477343022823334, -0.09105003625154495, 0, 0.07958029955625534, 0.16093020141124725,
                       0.24611230194568634, 0.33791524171829224, 0.44070982933044434, 0.5626170039176941,
                       0.7229568362236023, 1});
  }
  const Value magnitudes = float_list({0, 1.0 / 192, 2.0 / 3, 1, 1.0 / 3, 0.5, 1.0 / 6, 0.25});
  return concat({magnitudes, -magnitudes}, 0);
}

/// The blocks run through the whole [N, K] matrix, and a byte has its first code in its high bits.
Value matmul_bnb4(Call& call) {
  const int64_t columns = positive(call, "N");
  const int64_t depth = positive(call, "K");
  const int64_t block = positive(call, "block_size");
  const Value flat = codes_in_lines(call.input(1), DType::u4, {}, round_up(Expr(columns) * depth, 2));
  const Value codes = reindex(flat, {columns, depth}, [&](const Coordinates& at) {
    const Expr position = at[0] * depth + at[1];
    return Coordinates{position / 2 * 2 + 1 - position % 2};
  });
  const int64_t run = std::gcd(depth, block);
  const Value given = conform(call.input(2), {ceil_div(Expr(columns) * depth, block)}, "absmax");
  const Value scale = reindex(given, {columns, depth / run}, [&](const Coordinates& at) {
    return Coordinates{(at[0] * depth + at[1] * run) / block};
  });
  Quantized weights = quantized(codes, DType::u4, scale, {}, 1, run);
  weights.table = bitsandbytes_table(call.flag("quant_type"));
  return matmul(call.input(0), call.flag("transB", true) ? transpose(weights, {1, 0}) : weights);
}

Value gather_block_quantized(Call& call) {
  Quantized table{
      .codes = call.input(0), .format = type_of(call, 0), .scale = call.input(2), .dtype = call.input(2).dtype()};
  const int rank = table.codes.rank();
  require_rank(table.scale, rank, rank, "scales");
  if (call.has(3)) table.zero = decoded(call, 3);
  if (table.format == DType::u8) {
    table.format = unsigned_format(call.integer("bits", 4));
    const Expr count = sizes_of(table.codes, rank - 1, rank)[0] * (8 / bit_width(table.format));
    table.codes = codes_in_lines(table.codes, table.format, sizes_of(table.codes, 0, rank - 1), count);
    table.zero = table.zero ? codes_in_lines(table.zero, table.format, sizes_of(table.scale, 0, rank - 1),
                                             table.scale.shape().back())
                            : reshape(scalar(DType::i32, 1 << (bit_width(table.format) - 1)), Shape(rank, 1));
  }
  const int along = normalize_axis(call.integer("quantize_axis", 1), rank);
  table.blocks.assign(rank, 1);
  table.blocks[along] = call.integer("block_size", 128) == 0 ? INT32_MAX : positive(call, "block_size", 128);
  Shape blocks = table.codes.shape();
  for (int axis = 0; axis < rank; ++axis)
    blocks[axis] = axis != along && table.scale.shape()[axis] == 1 ? 1 : ceil_div(blocks[axis], table.blocks[axis]);
  conform(table.scale, blocks, "scales");
  if (call.has(3)) conform(table.zero, blocks, "zero_points");

  // An index that is out of range gives zeros.
  const int axis = normalize_axis(call.integer("gather_axis", 0), rank);
  const Value indices = call.input(1);
  const Value size = size_value(table.codes.shape()[axis], indices.dtype());
  const Value is_valid = (indices >= -size) & (indices < size);
  const Value taken = take(table, where(is_valid, indices, 0), axis);
  return where(reshape(is_valid, joined(indices.shape(), Shape(rank - 1 - axis, 1))), taken, 0);
}

/// `a` times the bytes at input 1, whose scale and zero point may vary by column.
Value times_byte_weights(const Call& call, const Centred& a, const Value& a_scale, size_t scale, size_t zero) {
  const Value sums = integer_matmul(a, centred_input(call, 1, zero, -1));
  return cast(cast(sums, DType::f32) * (a_scale * product_parameter(call.input(scale), -1)), call.input(scale).dtype());
}

Value matmul_integer_to_float(Call& call) {
  const Value a_scale = product_parameter(call.input(2), -2);
  return plus_input(times_byte_weights(call, centred_input(call, 0, 4, -2), a_scale, 3, 5), call, 6);
}

Value dynamic_quantize_matmul(Call& call) {
  const Quantized a = quantize_dynamically(call.input(0));
  return plus_input(times_byte_weights(call, {a.codes, as_scalar(a.zero)}, as_scalar(a.scale), 2, 3), call, 4);
}

/// W or R, as [depth, direction * gate row].
Quantized lstm_weights(const Call& call, size_t codes, size_t scale) {
  const Value stacked = call.input(codes);
  require_rank(stacked, 3, 3, "a weight");
  const Shape& s = stacked.shape();
  const auto by_column = [&](size_t input) {
    return reshape(broadcast_to(reshape(call.input(input), {s[0], -1}), {s[0], s[2]}), {s[0] * s[2]});
  };
  return quantized(reshape(swap_axes(stacked, 0, 1), {s[1], s[0] * s[2]}), stacked.dtype(), by_column(scale),
                   by_column(scale + 1), 1);
}

/// The hidden state stays in float32, so that the layer runs in the recurrent kernels.
Results dynamic_quantize_lstm(Call& call) {
  const Quantized w = lstm_weights(call, 1, 8);
  const auto as_onnx_has_it = [&](const Quantized& weights) {
    return reshape(swap_axes(dequantize(weights), 0, 1), {call.input(1).shape()[0], -1, weights.codes.shape()[0]});
  };
  const Value x = call.input(0);
  const std::vector<Value> results = ops::recurrent(
      {x, as_onnx_has_it(w), as_onnx_has_it(lstm_weights(call, 2, 10)), call.optional_input(3), call.optional_input(4),
       call.optional_input(5), call.optional_input(6), call.optional_input(7), matmul(quantize_dynamically(x), w)},
      recurrent_options(call, Cell::Kind::lstm));
  return {results.begin(), results.end()};
}

}  // namespace

void add_quantized_weights(Registry& registry) {
  registry.add("com.microsoft:DynamicQuantizeLSTM", dynamic_quantize_lstm);
  registry.add("com.microsoft:DynamicQuantizeMatMul", dynamic_quantize_matmul);
  registry.add("com.microsoft:GatherBlockQuantized", gather_block_quantized, Codes::read);
  registry.add("com.microsoft:MatMulBnb4", matmul_bnb4);
  registry.add("com.microsoft:MatMulIntegerToFloat", matmul_integer_to_float);
  registry.add("com.microsoft:MatMulNBits", matmul_n_bits);
}

}  // namespace treadle::onnx
