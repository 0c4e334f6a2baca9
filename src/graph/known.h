#pragma once

#include <optional>

#include "base/scalar.h"
#include "graph/node.h"

// Small tensors whose elements the host knows: constants, and integers that are expressions in the sizes.
namespace treadle::graph {

/// An integer or boolean as its value, and any other type as its bits. Only leaves have known elements.
std::optional<Expr> known_element(const Node& node, const Coordinates& at);

/// All the elements, in row-major order, if they are known.
std::optional<std::vector<Expr>> known_elements(const Value& value);

/// A leaf with these elements.
Value from_known(TensorType type, std::vector<Expr> elements);

/// The leaf that `node` amounts to, or an empty value.
Value fold_if_known(const Node& node);

Expr to_known(const Scalar& scalar);
inline Scalar from_known(DType dtype, int64_t element) { return Scalar::from_bits(dtype, element); }

}  // namespace treadle::graph
