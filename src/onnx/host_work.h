#pragma once

#include "onnx/registry.h"
#include "treadle/tensor.h"

// For the operators that kernels cannot do: those that read text or decode files.
namespace treadle::onnx {

/// Thrown, and caught by the trace, which ends there. A run gives the `operands` to `function`, and the next trace
/// starts with the same node and the results as its answers.
struct HostWork {
  using Function = std::function<std::vector<Tensor>(std::span<const Tensor>)>;

  std::vector<Value> operands;
  Function function;
};

using ArrayFunction = std::function<std::vector<formats::Array>(std::span<const formats::Array>)>;

/// The results of `function`, which have the given `types` and any shapes. It is called in every run, after `call` is
/// gone. An operator that uses this must read no tensor on the host in any other way.
Results run_on_host(const Call& call, const std::vector<Datum>& inputs, const std::vector<DType>& types,
                    ArrayFunction function);

}  // namespace treadle::onnx
