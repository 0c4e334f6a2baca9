#pragma once

#include "graph/node.h"
#include "ir/capabilities.h"
#include "treadle/function_ref.h"

namespace treadle::graph {

/// Runs every rewrite. The results compute the same values, up to rounding.
std::vector<Value> rewrite(const std::vector<Value>& outputs, sym::Hints& hints, const ir::Capabilities& capabilities);

/// Finds softmax(scale * q * k + bias) * v as exporters spell it out, with repeated heads and masks.
std::vector<Value> fuse_attention(const std::vector<Value>& outputs);

/// Turns products of one tensor with several weights, and their biases, into slices of one product.
std::vector<Value> merge_sibling_products(const std::vector<Value>& outputs, const ir::Capabilities& capabilities);

/// Makes one node of a Fourier transform, a product and the inverse transform, where the lines fit on chip.
std::vector<Value> fuse_filters(const std::vector<Value>& outputs, const ir::Capabilities& capabilities);

/// Divides float16 by a broadcast value with a float32 multiplication, whose error the rounding to float16 hides.
std::vector<Value> multiply_by_reciprocals(const std::vector<Value>& outputs);

/// Rebuilds a graph from its leaves up. `rule` is given each node's value, over inputs that are already rebuilt, with
/// the node that it came from, and returns it or a replacement of the same type.
std::vector<Value> transform(const std::vector<Value>& outputs,
                             FunctionRef<Value(const Value& value, const Node& original)> rule);

}  // namespace treadle::graph
