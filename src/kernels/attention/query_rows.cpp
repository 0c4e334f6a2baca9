#include "kernels/attention/query_rows.h"

#include <numbers>

namespace treadle::kernels {

QueryRows::QueryRows(const Builder& k, const AttentionProblem& problem, Index batch, int heads)
    : k_(k), problem_(problem), batch_(std::move(batch)), heads_(heads), key_count_(problem.key_count()) {
  if (!problem.lengths) return;
  const Value length = problem.lengths->load(k, sym::unflatten(key_batch(), problem.key_batch_shape()), true);
  key_count_ = k.index(clamp(length, 0, problem.key_count()), problem.key_count() + 1);
}

Coordinates QueryRows::at(const Index& row, const Index& column) const {
  return problem_.at(batch_ * heads_ + row % heads_, row / heads_, column);
}

Index QueryRows::first_key(const Index& row) const {
  return problem_.options.window > 0 ? max(own_key(row) - problem_.options.window + 1, 0) : Index(0);
}

Index QueryRows::end_key(const Index& end_row) const {
  if (!problem_.options.causal || problem_.query_count() == 1) return key_count_;
  return max(min(key_count_, own_key(end_row - 1) + 1), 0);
}

Condition QueryRows::sees(const Index& row, const Index& key) const {
  const AttentionOptions& options = problem_.options;
  if (!options.causal) return has_key(key);
  return has_key(key) && key <= own_key(row) && (options.window == 0 || key > own_key(row) - options.window);
}

Value QueryRows::score(const Value& product, const Index& row, const Index& key, bool masking) const {
  const AttentionOptions& options = problem_.options;
  const bool is_capped = options.softcap > 0;
  const Value unscaled = is_capped ? tanh(product * (options.scale / options.softcap)) : product;
  const double scale = is_capped ? options.softcap : options.scale;
  Value result = unscaled * scale;
  if (problem_.bias) {
    const Value bias =
        cast(problem_.bias->load(k_, at(row, key), row < count() && (!masking || has_key(key))), product.dtype());
    result = options.bias_replaces ? select(equal(bias, 0), result, bias) : fma(unscaled, scale, bias);
  }
  return masking ? select(sees(row, key), result, hidden_score) : result;
}

Value softmax_weight(const Value& score, const Value& greatest) {
  const Value below = score - select(equal(greatest, hidden_score), 0, greatest);
  return below.dtype() == DType::f32 ? fast_exp2(below * std::numbers::log2e) : exp(below);
}

Value softmax_factor(const Value& total, const AttentionOptions& options) {
  const Value factor = total.dtype() == DType::f32 ? fast_reciprocal(total) : 1 / total;
  return options.zero_when_masked ? select(equal(total, 0), 0, factor) : factor;
}

}  // namespace treadle::kernels
