#include "llm/network/rounding.h"

#include "base/math.h"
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

/// Sixteen even steps from the least to the greatest of each block of a row.
Quantized as_int4(const Value& matrix) {
  constexpr int64_t block = 64;
  const Expr& rows = matrix.shape()[0];
  const int64_t columns = sym::constant_of(matrix.shape()[1]);
  const int64_t blocks = ceil_div(columns, block);
  const Value groups =
      reshape(pad(matrix, {0, 0}, {0, blocks * block - columns}, PadMode::edge), {rows, blocks, block});
  const Value lowest = min(groups, {2});
  const Value span = max(groups - lowest, {2});
  const Value scale = where(equal(span, 0), 1, span / 15);
  const Value codes = cast(round_into_range((groups - lowest) / scale, {}, DType::u4), DType::u8);
  return {slice(reshape(codes, {rows, blocks * block}), 1, 0, columns),
          DType::u4,
          reshape(scale, {rows, blocks}),
          reshape(-lowest / scale, {rows, blocks}),
          {1, block}};
}

}  // namespace

Quantized rounded_transpose(const Value& matrix, Quantization quantization) {
  Quantized codes = (quantization == Quantization::int8 ? as_int8 : as_int4)(widen(matrix));
  codes.dtype = matrix.dtype();
  return transpose(codes, {1, 0});
}

}  // namespace treadle::llm
