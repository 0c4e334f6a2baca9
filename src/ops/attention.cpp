#include "ops/attention.h"

#include <cmath>

#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/views.h"

namespace treadle::ops {

Value attention(const Value& queries, const Value& keys, const Value& values, const AttentionOptions& options) {
  Value scores = widen(matmul(queries, swap_axes(keys, -1, -2))) * options.scale;
  if (options.bias) scores = scores + cast(options.bias, scores.dtype());
  if (options.causal) {
    const Shape square(scores.shape().end() - 2, scores.shape().end());
    const Value visible = from_formula(DType::boolean, square, [&](const Coordinates& at) {
      return (at[1] <= at[0] + square[1] - square[0]).indicator();
    });
    scores = where(visible, scores, -HUGE_VAL);
  }
  return matmul(cast(softmax(scores, {-1}), values.dtype()), values);
}

}  // namespace treadle::ops
