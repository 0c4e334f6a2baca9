#include "onnx/file/type_proto.h"

#include "base/error.h"
#include "onnx/file/message.h"
#include "onnx/file/tensor_proto.h"

namespace treadle::onnx {
namespace {

Dimension read_dimension(std::string_view bytes) {
  Dimension dimension;
  for (Message message(bytes); message.next();) {
    if (message.field() == 1) dimension.size = message.integer();
    if (message.field() == 2) dimension.name = message.bytes();
  }
  // Some exporters write -1 for a size that varies.
  if (dimension.size < 0) dimension.size.reset();
  return dimension;
}

std::vector<Dimension> read_shape(std::string_view bytes) {
  std::vector<Dimension> shape;
  for (Message message(bytes); message.next();) {
    if (message.field() == 1) shape.push_back(read_dimension(message.bytes()));
    require<FileError>(shape.size() <= formats::max_rank, "a declared rank is over the limit, {}", formats::max_rank);
  }
  return shape;
}

ValueType read_tensor_type(std::string_view bytes) {
  ValueType type;
  for (Message message(bytes); message.next();) {
    if (message.field() == 2) type.shape = read_shape(message.bytes());
    if (message.field() != 1) continue;
    if (const int64_t code = message.integer(); code != 0) type.dtype = dtype_from_code(code);
  }
  return type;
}

ValueType read_nested_type(std::string_view bytes, int depth);

ValueType read_element_type(std::string_view container, int depth) {
  require<FileError>(depth < max_nesting, "a type nests deeper than the limit, {}", max_nesting);
  for (Message message(container); message.next();) {
    if (message.field() == 1) return read_nested_type(message.bytes(), depth + 1);
  }
  return {};
}

ValueType read_nested_type(std::string_view bytes, int depth) {
  enum : uint8_t { tensor_type = 1, sequence_type = 4, map_type, sparse_tensor_type = 8, optional_type };
  ValueType type;
  for (Message message(bytes); message.next();) {
    switch (message.field()) {
      case tensor_type: type = read_tensor_type(message.bytes()); break;
      case sequence_type:
        type = read_element_type(message.bytes(), depth);
        if (type.is_sequence || type.is_optional) type.unsupported = "nested sequences";
        type.is_sequence = true;
        break;
      case optional_type:
        type = read_element_type(message.bytes(), depth);
        type.is_optional = true;
        break;
      case map_type: type.unsupported = "maps"; break;
      case sparse_tensor_type: type.unsupported = "sparse tensors"; break;
      default: break;
    }
  }
  return type;
}

}  // namespace

ValueType read_type(std::string_view bytes) { return read_nested_type(bytes, 0); }

ValueInfo read_value_info(std::string_view bytes) {
  ValueInfo info;
  for (Message message(bytes); message.next();) {
    if (message.field() == 1) info.name = message.bytes();
    if (message.field() == 2) info.type = read_type(message.bytes());
  }
  return info;
}

std::string to_string(const Dimension& dimension) {
  if (dimension.size) return std::to_string(*dimension.size);
  return dimension.name.empty() ? "?" : std::string(dimension.name);
}

std::string to_string(const ValueType& type) {
  return formatted("{}{}{}{}", type.is_optional ? "optional " : "", type.is_sequence ? "sequence of " : "",
                   type.dtype ? treadle::to_string(*type.dtype) : "tensor",
                   type.shape ? formatted(" {}", *type.shape) : "");
}

}  // namespace treadle::onnx
