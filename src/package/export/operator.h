#pragma once

#include "graph/node.h"
#include "package/export/cases.h"
#include "package/export/parameters.h"

namespace treadle::exporter {

struct Port {
  std::string name;
  std::string onnx_name;
  std::string shape;           ///< Of an output: an expression of the manifest.
  std::optional<DType> dtype;  ///< Unless it is the operator's element type.
  /// Kernels then have the flag `has_NAME`, and may read the port only where it is set.
  bool optional = false;
};

/// The inputs of a trace.
struct Call {
  const Symbols& symbols;
  DType dtype;
  std::span<const Port> ports;

  /// The input port `name`, as a dense tensor of any `shape` that has as many elements.
  graph::Value input(std::string_view name, sym::Shape shape) const;
};

/// All that an operator's package needs besides the kernels: its contract, and which calls deserve a variant.
struct Operator {
  std::string name;  ///< In the domain ai.onnx.
  int since_version = 0;
  std::vector<DType> dtypes;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  Json attributes = Json::object();
  Json attribute_constraints = Json::object();

  std::vector<Parameter> parameters;  ///< Each may use those before it.
  std::vector<std::string> contract;  ///< The conditions that a valid call meets.
  /// The outputs, each dense and of any shape that has the port's elements.
  std::vector<graph::Value> (*compute)(const Call&) = nullptr;
  std::vector<Regime> regimes;  ///< The first that takes a call, and does not yield, serves it.
  /// Its inner loops read vectors that were stored by components, so a large GPU's variants are for those that can.
  bool stores_components = false;

  std::vector<TestCase> tests;
  std::vector<BenchCase> benchmarks;
};

Operator average_pool_operator();
Operator matmul_operator();
Operator rnn_operator();
Operator softmax_operator();

}  // namespace treadle::exporter
