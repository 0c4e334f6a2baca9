#pragma once

#include "onnx/supplied.h"
#include "treadle/package.h"

namespace treadle::package {

/// Serves the nodes whose domain and type name one of `packages`. Throws `Unsupported` unless `device` can run them.
onnx::SuppliedOperators::Supplier supply_operators(const std::vector<Package>& packages, const Device& device);

}  // namespace treadle::package
