#pragma once

#include "graph/node.h"

namespace treadle::graph {

/// Gives float32 products, convolutions and attention float16 operands. Their sums stay float32, and so does every
/// value that none of them reads: norms, softmax, masks and residual sums keep their range.
std::vector<Value> narrow_to_float16(const std::vector<Value>& outputs);

}  // namespace treadle::graph
