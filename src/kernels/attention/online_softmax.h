#pragma once

#include <array>

#include "kernels/attention/share.h"

namespace treadle::kernels {

/// The softmax of 16 rows of scores that arrive a block of keys at a time, in accumulator fragments of known layout.
/// A lane holds parts of two rows, which it shares with three other lanes.
class OnlineSoftmax {
 public:
  using Elements = std::vector<Value>;

  OnlineSoftmax(const Builder& k, QueryRows rows, Index first_row);
  /// For the queries of one head.
  OnlineSoftmax(const Builder& k, const AttentionProblem& problem, Index batch, Index first_query)
      : OnlineSoftmax(k, QueryRows(k, problem, std::move(batch), 1), std::move(first_query)) {}

  /// Turns a block's scores into weights. `earlier` gets the factor, for each of the two rows, that brings sums of
  /// earlier weights to the same scale. Without `masking`, every key must exist and be visible.
  Elements weigh(Elements scores, const Index& first_key, bool masking, std::array<Value, 2>& earlier) const;

  /// The logarithm of a row's sum of exponentials, so far.
  Value log_total(int row) const;

  /// Divides the weighted sums of values by the sums of weights.
  Elements normalize(const Elements& sums) const;
  void store(const Elements& results) const;
  /// In place of those two, for a workgroup that may have only a part of the keys.
  void store(const Share& share, const Elements& sums) const;

  static void append(Elements& elements, const Value& fragment);
  /// Multiplies each element by its row's factor.
  static Elements scaled(Elements elements, const std::array<Value, 2>& factors);
  /// Which of its two rows a lane's element belongs to.
  static int row_of(size_t element) { return static_cast<int>(element / 2 % 2); }
  /// Where a lane's element is among the 16 rows and the columns.
  static Index row_in_tile(const Builder& k, size_t element) { return k.lane_index() / 4 + row_of(element) * 8; }
  static Index column_in_tile(const Builder& k, size_t element) {
    return k.lane_index() % 4 * 2 + element / 4 * 8 + element % 2;
  }
  /// Fragment number `position` of those, 16 rows by `columns`, that `elements` make up.
  static Value fragment(const Elements& elements, int position, kernel::FragmentRole role, DType dtype,
                        int columns = 16);

 private:
  Index query_of(size_t element) const { return first_row_ + row_in_tile(k_, element); }
  Index column_of(size_t element) const { return column_in_tile(k_, element); }
  Value adjust(const Value& score, const Index& query, const Index& key, bool masking) const;
  Value whole_total(int row) const;
  bool scales_late() const { return !problem_.bias && problem_.options.softcap <= 0 && problem_.options.scale > 0; }

  const Builder& k_;
  QueryRows rows_;
  const AttentionProblem& problem_;
  Index first_row_;
  std::array<Variable, 2> greatest_;
  std::array<Variable, 2> total_;  ///< Of this lane's weights alone.
};

/// How many keys the queries before `end_query` can see.
Index visible_keys(const AttentionProblem& problem, const Index& end_query);

}  // namespace treadle::kernels
