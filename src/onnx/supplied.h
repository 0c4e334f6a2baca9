#pragma once

#include "onnx/registry.h"

namespace treadle::onnx {

/// While it lives, the models that its thread loads ask it for each node's operator before they look anywhere else.
class SuppliedOperators {
 public:
  /// Gives null for a node that it does not serve.
  using Supplier = std::function<std::shared_ptr<const Operator>(const Node&)>;

  explicit SuppliedOperators(Supplier supplier);
  SuppliedOperators(const SuppliedOperators&) = delete;
  SuppliedOperators& operator=(const SuppliedOperators&) = delete;
  ~SuppliedOperators();

  static std::shared_ptr<const Operator> find(const Node& node);

 private:
  Supplier supplier_;
  const SuppliedOperators* outer_;
};

}  // namespace treadle::onnx
