#pragma once

#include "package/call/request.h"
#include "package/manifest/manifest.h"
#include "treadle/model.h"

namespace treadle::package {

/// Treadle's own ONNX operator of a package's name, set up for one of its calls. Ports take ONNX's positions in the
/// manifest's order, and arguments become attributes.
class BuiltInOperator {
 public:
  /// Throws `Unsupported` if there is no such operator.
  BuiltInOperator(const Manifest& manifest, const Request& request, const Device& device);

  /// Gives the outputs that the request names.
  NamedTensors run(const NamedTensors& inputs) const;

 private:
  Model model_;
};

}  // namespace treadle::package
