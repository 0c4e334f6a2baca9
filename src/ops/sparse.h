#pragma once

#include "ops/parts.h"

// The families of kernels/sparse/sparse.h. A matrix is its int32 offsets, its int32 indices and its values.
namespace treadle::ops {

using SparseRows = std::vector<Parts>;

Parts sparse_product(const SparseRows& a, const Value& granule_rows, bool has_long_rows, const Parts& x);

Value merged_lengths(const SparseRows& a, const SparseRows& b, const Expr& columns, int64_t longest_row);
/// The indices and the values.
std::vector<Parts> merged_rows(const SparseRows& a, const SparseRows& b, const Expr& columns, int64_t longest_row,
                               const Value& offsets, const Expr& entries);

Parts sparse_substitution(const SparseRows& a, const Value& order, const Value& starts, const Expr& widest,
                          bool is_lower, bool has_unit_diagonal, const Parts& b);
Parts incomplete_lu(const SparseRows& a, const Value& order, const Value& starts, const Expr& widest,
                    const Value& diagonals);

}  // namespace treadle::ops
