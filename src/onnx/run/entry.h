#pragma once

#include "onnx/run/boundary.h"

// How a caller's inputs meet the model's declarations.
namespace treadle::onnx {

/// An input or output of a run.
struct Data {
  Datum::Kind kind = Datum::Kind::nothing;
  std::vector<Tensor> tensors;
};

using FixedDimensions = std::map<std::string, int64_t>;

/// The declared sizes of an input. One without a name, or named "?", is called `INPUT:AXIS`.
std::optional<std::vector<graph::Dimension>> dimensions_of(const ValueInfo& input, const FixedDimensions& fixed);

/// Throws unless the model's inputs can be run, and have each of the `fixed` names.
void check_declarations(const Graph& graph, const FixedDimensions& fixed);

/// Checks `inputs`, which has an entry for each of the graph's. The digest tells their boundaries apart.
Digest check_inputs(const Graph& graph, const Program& program, std::span<const Data> inputs);

Boundary entry_boundary(const Graph& graph, const Program& program, std::span<const Data> inputs,
                        const FixedDimensions& fixed);

/// For the parameters of that boundary.
std::vector<Tensor> entry_arguments(const Program& program, std::span<const Data> inputs, const Device& device);

}  // namespace treadle::onnx
