#pragma once

#include <optional>

#include "graph/node.h"
#include "ir/op.h"

// Small questions that rewrites ask of the graph.
namespace treadle::graph {

bool is_op(const Value& value, ir::Op op);
inline const Value& operand(const Value& value, size_t position) { return value.node().inputs[position]; }
inline bool is_same(const Value& a, const Value& b) { return &a.node() == &b.node(); }

/// `value` without the casts between float types that it ends in, as long as they are to `narrowest` or wider.
Value without_float_casts(Value value, DType narrowest);
/// `value` without the reshapes and broadcasts that it ends in.
Value without_spreading(Value value);

/// The one number that every element of `value` is, if that is known.
std::optional<double> uniform_value(const Value& value);

}  // namespace treadle::graph
