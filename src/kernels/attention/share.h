#pragma once

#include "kernels/attention/query_rows.h"

// How attention is divided among workgroups. Each takes a block of the rows of a whole group of heads, so keys are read
// once for the group. With too few such blocks, as in decoding, the keys are cut into parts that are joined afterwards.
namespace treadle::kernels {

/// Where the parts leave their results.
struct PartialResults {
  Strided sums;        ///< [batch, row, part, feature]
  Strided statistics;  ///< [batch, row, part, 2]: the greatest score, and the sum of the weights.
};

/// One workgroup's rows, and its part of the blocks of keys that they can see.
class Share {
 public:
  Share(const Builder& k, const AttentionProblem& problem, const Config& config,
        const std::optional<PartialResults>& partials);

  const QueryRows& rows() const { return rows_; }
  const Index& first_row() const { return first_row_; }
  /// A multiple of the block.
  const Index& first_key() const { return first_key_; }
  const Index& key_count() const { return key_count_; }

  /// Call it once for each row and feature, with the row's greatest score and the sums that are weighted from it.
  void store(const Index& row, const Index& feature, const Value& sum, const Value& greatest, const Value& total) const;

 private:
  const Builder& k_;
  const std::optional<PartialResults>& partials_;
  Coordinates place_;  ///< The batch, the block of rows and the part.
  QueryRows rows_;
  Index first_row_;
  Index first_key_;
  Index key_count_;
};

/// Adds the kernel whose workgroups each do `work`, and one that joins their parts. `config` has the "queries" and the
/// "keys" in a block, and the "parts".
void build_in_shares(Recipe& recipe, const AttentionProblem& problem, const Config& config, int workgroup_size,
                     FunctionRef<void(const Builder&, const Share&)> work);

/// Adds `config` to `space` with each number of "parts" that is worth trying, to make up about `workgroups`.
void add_with_parts(std::vector<Config>& space, Config config, const AttentionProblem& problem, int64_t workgroups,
                    sym::Hints& hints);

}  // namespace treadle::kernels
