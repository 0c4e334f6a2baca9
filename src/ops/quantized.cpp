#include "ops/quantized.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "graph/known.h"
#include "graph/rewrites/match.h"
#include "ops/codes.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/reduce.h"
#include "ops/views.h"

namespace treadle::ops {
namespace {

constexpr int byte_sign = 0x80;

Value real_values(const Quantized& x, const Value& codes, const Value& scale, const Value& zero) {
  const Value numbers = x.table ? take(x.table, cast(codes, DType::i32), 0)
                                : cast(x.format > DType::f64 ? decode(codes, x.format) : codes, DType::f32);
  return cast((zero ? numbers - cast(zero, DType::f32) : numbers) * cast(scale, DType::f32), x.dtype);
}

/// The least of `lows` and the greatest of `highs`. Making the second depend on the first puts both in one kernel.
std::pair<Value, Value> extremes(const Value& lows, const Value& highs, const Axes& axes) {
  const Value lowest = min(lows, axes);
  return {lowest, max(maximum(highs, lowest), axes)};
}

}  // namespace

Quantized quantized(const Value& codes, DType format, const Value& scale, const Value& zero, int64_t axis,
                    int64_t block) {
  Quantized x{
      .codes = codes, .format = format, .blocks = std::vector<int64_t>(codes.rank(), 1), .dtype = scale.dtype()};
  const auto lined_up = [&](const Value& parameter) {
    Shape shape(codes.rank(), 1);
    if (parameter.size() == 1) return reshape(parameter, shape);
    const int along = normalize_axis(axis, codes.rank());
    if (block > 0) {
      shape = codes.shape();
      shape[along] = ceil_div(shape[along], x.blocks[along] = block);
      return conform(parameter, shape, "a scale or zero point");
    }
    shape[along] = codes.shape()[along];
    return reshape(conform(parameter, {shape[along]}, "a scale or zero point"), shape);
  };
  x.scale = lined_up(scale);
  if (zero) x.zero = lined_up(zero);
  return x;
}

bool is_everywhere(const Value& x, int64_t number) {
  if (!x) return number == 0;
  const Value source = without_spreading(x);
  if (!is_integer(source.dtype()) || !(source.size() <= 1 << 16).always()) return false;
  const auto elements = known_elements(source);
  return elements && std::ranges::count(*elements, Expr(number)) == std::ssize(*elements);
}

Value for_each_code(const Quantized& x, const Value& parameter) {
  if (!parameter) return parameter;
  if (std::ranges::count(x.blocks, 1) == x.codes.rank()) return broadcast_to(parameter, x.codes.shape());
  return reindex(parameter, x.codes.shape(), [&](Coordinates at) {
    for (size_t axis = 0; axis < at.size(); ++axis)
      at[axis] = parameter.shape()[axis] == 1 ? 0 : at[axis] / x.blocks[axis];
    return at;
  });
}

Value dequantize(const Quantized& x) {
  return real_values(x, x.codes, for_each_code(x, x.scale), for_each_code(x, x.zero));
}

Quantized transpose(const Quantized& x, const std::vector<int64_t>& axes) {
  Quantized moved = x;
  for (Value* part : {&moved.codes, &moved.scale, &moved.zero}) {
    if (*part) *part = transpose(*part, axes);
  }
  for (size_t i = 0; i < axes.size(); ++i) moved.blocks[i] = x.blocks[normalize_axis(axes[i], x.codes.rank())];
  return moved;
}

Value take(const Quantized& x, const Value& indices, int64_t axis) {
  const auto taken = [&](const Value& parameter) {
    if (!parameter) return parameter;
    return parameter.size() == 1 ? reshape(parameter, {}) : take(for_each_code(x, parameter), indices, axis);
  };
  return real_values(x, take(x.codes, indices, axis), taken(x.scale), taken(x.zero));
}

bool varies_only_along(const Quantized& x, std::optional<int64_t> axis) {
  const int along = axis ? normalize_axis(*axis, x.codes.rank()) : 0;
  const auto fits = [&](const Value& parameter) {
    return !parameter || parameter.size() == 1 ||
           (axis && x.blocks[along] == 1 && parameter.size() == parameter.shape()[along]);
  };
  return fits(x.scale) && fits(x.zero);
}

bool has_byte_codes(const Quantized& x, std::optional<int64_t> axis) {
  return (x.format == DType::i8 || x.format == DType::u8) && !x.table && varies_only_along(x, axis) &&
         (!x.zero || is_integer(x.zero.dtype()));
}

Value round_into_range(const Value& scaled, const Value& zero, DType dtype) {
  const double values = static_cast<double>(int64_t{1} << std::min(bit_width(dtype), 32));
  const double lowest = is_signed_integer(dtype) ? -values / 2 : 0;
  const Value shifted = zero ? round(scaled) + cast(zero, scaled.dtype()) : round(scaled);
  return minimum(maximum(shifted, lowest), lowest + values - 1);
}

Quantized quantize_dynamically(const Value& x) {
  Axes all(x.rank());
  std::iota(all.begin(), all.end(), 0);
  std::pair<Value, Value> range{x, x};
  // Rows first: they fill a device, and join the kernel of a norm that made `x`.
  // An image's rows in memory are its channels.
  if (x.rank() > 3 && hints().decide(x.shape()[1] > 16)) {
    range = extremes(x, x, {1});
  } else if (x.rank() > 1 && hints().decide(x.shape().back() > 16)) {
    range = extremes(x, x, {-1});
  }
  range = extremes(range.first, range.second, all);
  const Value lowest = minimum(range.first, 0);
  const Value span = maximum(range.second, 0) - lowest;
  const Value scale = where(equal(span, 0), 1, span / 255);
  const Value zero = round_into_range(-lowest / scale, {}, DType::u8);
  // Products take signed bytes, so those are what is stored; `as_signed_bytes` finds them.
  const Value bytes = cast(round_into_range(x / scale, zero - byte_sign, DType::i8), DType::i8);
  return quantized(bitcast(bytes, DType::u8) ^ byte_sign, DType::u8, scale, cast(zero, DType::u8));
}

Value as_signed_bytes(const Value& codes) {
  if (codes.dtype() == DType::i8) return codes;
  require(codes.dtype() == DType::u8, "expected int8 or uint8, got {}", codes.dtype());
  const bool is_flipped = is_op(codes, ir::Op::bit_xor) && uniform_value(operand(codes, 1)) == byte_sign &&
                          is_op(operand(codes, 0), ir::Op::bitcast);
  return is_flipped ? operand(operand(codes, 0), 0) : bitcast(codes ^ byte_sign, DType::i8);
}

}  // namespace treadle::ops
