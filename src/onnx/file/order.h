#pragma once

#include "onnx/file/document.h"

namespace treadle::onnx {

/// Puts each node after those that it depends on, and lists the graph's captures. Subgraphs must be in order already.
/// Throws `FileError` for a cycle, and for a value defined twice.
void put_in_order(Graph& graph);

/// The values that `node` reads: its inputs, and what its subgraphs capture.
std::vector<std::string_view> values_used(const Node& node);

}  // namespace treadle::onnx
