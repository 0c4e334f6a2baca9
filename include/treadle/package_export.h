#pragma once

#include <string>
#include <vector>

#include "treadle/export.h"

// Treadle's own kernels, as WebGPU kernel packages. See docs/exporting.md.
namespace treadle {

/// Ids such as "ai.onnx.RNN", in order.
TREADLE_API std::vector<std::string> exportable_operators();

/// Writes a sealed package of manifest spec 2.1, whole or not at all. The id's domain may be left out. It needs no
/// device, and a release always writes the same bytes. Throws `FileError` unless `folder` is new, is empty, or has
/// those bytes already.
TREADLE_API void export_package(const std::string& operator_id, const std::string& folder);

}  // namespace treadle
