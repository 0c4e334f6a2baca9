#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "treadle/dtype.h"

// The element types of packages.
namespace treadle::package {

/// By its long name, such as "float32". Nothing for a type that packages lack.
std::optional<DType> find_dtype(std::string_view name);
/// Takes a WGSL name too.
std::optional<DType> find_dtype_or_wgsl(std::string_view name);
std::optional<DType> find_dtype_by_code(int64_t onnx_code);

// These throw for a type that packages lack.
std::string_view long_name(DType dtype);
std::string_view wgsl_name(DType dtype);
int onnx_code(DType dtype);
/// What an element is in a buffer: narrow integers and booleans take 32 bits.
DType buffer_type(DType dtype);

/// Throws for a negative size, and for more than a double counts exactly.
int64_t element_count(const std::vector<int64_t>& shape);

}  // namespace treadle::package
