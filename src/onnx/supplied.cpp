#include "onnx/supplied.h"

#include <utility>

namespace treadle::onnx {
namespace {

thread_local const SuppliedOperators* innermost_supply = nullptr;

}  // namespace

SuppliedOperators::SuppliedOperators(Supplier supplier)
    : supplier_(std::move(supplier)), outer_(std::exchange(innermost_supply, this)) {}

SuppliedOperators::~SuppliedOperators() { innermost_supply = outer_; }

std::shared_ptr<const Operator> SuppliedOperators::find(const Node& node) {
  return innermost_supply != nullptr ? innermost_supply->supplier_(node) : nullptr;
}

}  // namespace treadle::onnx
