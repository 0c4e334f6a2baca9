#pragma once

#include <limits>

#include "kernels/attention/attention.h"

namespace treadle::kernels {

/// The score of a key that a query does not see.
constexpr double hidden_score = -std::numeric_limits<double>::infinity();

/// Queries that read one matrix of keys, as the rows of a matrix of scores. Every variant learns from it what they see.
class QueryRows {
 public:
  /// The rows interleave `heads` neighbouring heads, which is 1 or the whole group. `batch` counts such runs of heads.
  QueryRows(const Builder& k, const AttentionProblem& problem, Index batch, int heads);

  const AttentionProblem& problem() const { return problem_; }
  Index count() const { return problem_.query_count() * heads_; }
  Index key_batch() const { return batch_ / (problem_.options.group / heads_); }
  /// A position in the queries, the bias or the result.
  Coordinates at(const Index& row, const Index& column) const;

  /// The first key that the rows from `row` on can see, and the end of those that the rows before `end_row` can.
  Index first_key(const Index& row) const;
  Index end_key(const Index& end_row) const;
  Condition has_key(const Index& key) const { return key < key_count_; }
  Condition sees(const Index& row, const Index& key) const;
  /// Whether a row may not see some key in a whole number of blocks of `keys`.
  bool needs_masking(int keys) const { return problem_.options.causal || !is_multiple(key_count_, keys); }

  /// Scales, caps and biases the product of a query and a key. Without `masking`, the row must see the key.
  Value score(const Value& product, const Index& row, const Index& key, bool masking) const;

 private:
  /// The last key that a causal row sees.
  Index own_key(const Index& row) const { return row / heads_ + key_count_ - problem_.query_count(); }

  const Builder& k_;
  const AttentionProblem& problem_;
  Index batch_;
  int heads_;
  Index key_count_;
};

/// exp(score - greatest), which is 0 where both are hidden.
Value softmax_weight(const Value& score, const Value& greatest);

/// What turns a row's weighted sums into its results, given the sum of its weights.
Value softmax_factor(const Value& total, const AttentionOptions& options);

}  // namespace treadle::kernels
