#include "llm/network/rounding.h"

#include "base/math.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/rearrange.h"
#include "ops/reduce.h"
#include "ops/views.h"

namespace treadle::llm {
namespace {

using namespace ops;

/// One scale for each row.
Quantized as_int8(const Value& matrix) {
  const Value largest = max(abs(matrix), {1});
  const Value scale = where(equal(largest, 0), 1, largest / 127);
  return {cast(round_into_range(matrix / scale, {}, DType::i8), DType::i8), DType::i8, scale, {}, {1, 1}};
}

/// Sixteen even steps for each block of a row.
struct Steps {
  Value lowest;
  Value size;

  Value codes_for(const Value& blocks) const { return round_into_range((blocks - lowest) / size, {}, DType::u4); }

  /// By least squares, for the codes that these give. `shares` add up to 1 in each block.
  Steps refitted(const Value& blocks, const Value& shares) const {
    const Value codes = codes_for(blocks);
    const Value mean_code = sum(codes * shares, {2});
    const Value deviations = (codes - mean_code) * shares;
    const Value slope = sum(deviations * (blocks - lowest), {2}) / sum(deviations * codes, {2});
    const Value fitted = where(slope > 0, slope, size);
    return {sum((blocks - fitted * codes) * shares, {2}), fitted};
  }
};

/// The steps first span each block. Fitting them then gives up its extremes for finer steps between.
Quantized as_int4(const Value& matrix) {
  constexpr int64_t block = 64;
  constexpr int fits = 2;
  const Expr& rows = matrix.shape()[0];
  const int64_t columns = sym::constant_of(matrix.shape()[1]);
  const int64_t blocks = ceil_div(columns, block);
  const Value groups =
      reshape(pad(matrix, {0, 0}, {0, blocks * block - columns}, PadMode::edge), {rows, blocks, block});
  const Value lowest = min(groups, {2});
  const Value span = max(groups - lowest, {2});
  const Value start = iota(DType::i32, {blocks, 1}, 0) * block;
  const Value own = cast(minimum(columns - start, block), DType::f32);
  const Value shares = where(iota(DType::f32, {block}, 0) < own, 1 / own, 0);
  Steps steps{lowest, where(equal(span, 0), 1, span / 15)};
  for (int i = 0; i < fits; ++i) steps = steps.refitted(groups, shares);
  return {slice(reshape(cast(steps.codes_for(groups), DType::u8), {rows, blocks * block}), 1, 0, columns),
          DType::u4,
          reshape(steps.size, {rows, blocks}),
          reshape(-steps.lowest / steps.size, {rows, blocks}),
          {1, block}};
}

}  // namespace

Quantized rounded_transpose(const Value& matrix, Quantization quantization) {
  Quantized codes = (quantization == Quantization::int8 ? as_int8 : as_int4)(widen(matrix));
  codes.dtype = matrix.dtype();
  return transpose(codes, {1, 0});
}

}  // namespace treadle::llm
