#pragma once

#include "onnx/file/document.h"

namespace treadle::onnx {

/// Throws `FileError` if inlining the model's functions would pass `max_nodes` or `max_nesting`. It takes time in
/// proportion to the file, however large the result would be.
void check_inlined_size(const Document& document);

}  // namespace treadle::onnx
