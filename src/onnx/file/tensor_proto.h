#pragma once

#include "onnx/file/document.h"
#include "onnx/file/external_data.h"

namespace treadle::onnx {

/// The type for a `TensorProto.DataType`, or `Unsupported`.
DType dtype_from_code(int64_t code);

/// Raw data is not copied. Throws `FileError` unless the data fills the shape exactly.
Initializer read_tensor(const SharedBytes& bytes, ExternalData& external);

/// A `TensorProto` with no name.
std::string write_tensor(const formats::Array& array);

/// A `SparseTensorProto`, made dense.
Initializer read_sparse_tensor(const SharedBytes& bytes, ExternalData& external);

/// The tensors of a `SequenceProto`, or of an `OptionalProto` if `type` is optional; nothing if that is empty.
std::optional<std::vector<formats::Array>> read_tensors(const SharedBytes& bytes, const ValueType& type,
                                                        ExternalData& external);

}  // namespace treadle::onnx
