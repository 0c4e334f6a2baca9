#pragma once

#include "onnx/run/session.h"
#include "treadle/model.h"

namespace treadle::onnx {

/// These run the graph with the results of its nodes as further outputs. A subgraph or a function counts as one node.
std::optional<Fault> find_first_nan(const Document& document, const ModelOptions& options,
                                    std::span<const Data> inputs);
std::optional<Fault> find_first_difference(const Document& document, const ModelOptions& options,
                                           const ModelOptions& reference, std::span<const Data> inputs,
                                           std::optional<double> tolerance);

}  // namespace treadle::onnx
