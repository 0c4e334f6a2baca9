#pragma once

#include <optional>

#include "base/scalar.h"
#include "graph/node.h"

// Small tensors whose elements the host knows: constants, and expressions in the sizes.
namespace treadle::graph {

/// An integer or boolean as its value, and any other type as its bits. Only leaves and `Foreseen` nodes have them.
std::optional<Expr> known_element(const Node& node, const Coordinates& at);

/// All the elements, in row-major order, if they are known.
std::optional<std::vector<Expr>> known_elements(const Value& value);

/// A leaf with these elements, which are constants unless the type `can_hold_sizes`.
Value from_known(TensorType type, std::vector<Expr> elements);

/// `value`, with its elements known if they can be.
Value fold_if_known(Value value);

inline bool can_hold_sizes(DType dtype) {
  return dtype == DType::i64 || dtype == DType::i32 || dtype == DType::boolean;
}

Expr to_known(const Scalar& scalar);
inline Scalar from_known(DType dtype, int64_t element) { return Scalar::from_bits(dtype, element); }

}  // namespace treadle::graph
