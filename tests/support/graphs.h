#pragma once

#include <random>

#include "graph/function.h"
#include "support/devices.h"

namespace treadle::testing {

/// A host tensor of values drawn evenly from `-scale` to `scale`.
Tensor random_tensor(DType dtype, const Shape& shape, std::mt19937& random, double scale = 1);
std::vector<double> to_doubles(const Tensor& tensor);

/// Passes if every element is within `tolerance * (1 + |expected|)`.
::testing::AssertionResult is_close(const Tensor& actual, const std::vector<double>& expected, double tolerance);

/// A test of graphs, on every device.
class GraphTest : public DeviceTest {
 protected:
  enum class Sizes : uint8_t { fixed, symbolic };

  /// A function whose parameters are like `arguments`. Symbolic sizes that are equal share a symbol.
  std::unique_ptr<graph::Function> make_function(const std::vector<Tensor>& arguments, graph::Function::Tracer tracer,
                                                 const graph::Options& options = {}, Sizes sizes = Sizes::fixed) const;

  /// Calls `check` with the outputs under each variant of `family` that applies: in every configuration in a full run,
  /// and else in the heuristic's and one other.
  void for_each_variant(const std::string& family, const std::vector<Tensor>& arguments,
                        const graph::Function::Tracer& tracer, FunctionRef<void(const std::vector<Tensor>&)> check,
                        graph::Options options = {}, Sizes sizes = Sizes::fixed) const;
};

}  // namespace treadle::testing
