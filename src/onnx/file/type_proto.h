#pragma once

#include "onnx/file/document.h"

namespace treadle::onnx {

ValueType read_type(std::string_view bytes);
ValueInfo read_value_info(std::string_view bytes);

/// Such as "float32 [batch, 3, ?]".
std::string to_string(const ValueType& type);
std::string to_string(const Dimension& dimension);

}  // namespace treadle::onnx
