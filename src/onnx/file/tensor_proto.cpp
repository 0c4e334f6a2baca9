#include "onnx/file/tensor_proto.h"

#include <array>
#include <charconv>
#include <cstdlib>
#include <cstring>

#include <protozero/pbf_writer.hpp>

#include "base/error.h"
#include "base/memory_budget.h"
#include "base/scalar.h"
#include "base/system.h"
#include "onnx/file/message.h"

namespace treadle::onnx {
namespace {

namespace tensor_field {
enum : uint8_t {
  dims = 1,
  data_type,
  segment,
  float_data,
  int32_data,
  string_data,
  int64_data,
  name,
  raw_data,
  double_data,
  uint64_data,
  doc_string,
  external_data,
  data_location
};
}

/// A `TensorProto` before its type says which of the encodings counts.
struct Fields {
  std::string_view name;
  int64_t type_code = 0;
  std::vector<int64_t> shape;
  std::optional<std::string_view> raw;
  std::vector<std::string_view> reals;
  std::vector<int64_t> integers;
  std::vector<std::string> strings;
  bool is_external = false;
  std::map<std::string_view, std::string_view> external;
};

Fields read_fields(std::string_view bytes) {
  using namespace tensor_field;
  Fields fields;
  for (Message message(bytes); message.next();) {
    switch (message.field()) {
      case dims: message.append_integers(fields.shape); break;
      case data_type: fields.type_code = message.integer(); break;
      case segment: fail<Unsupported>("tensors stored in segments are not supported");
      case float_data: fields.reals.push_back(message.fixed_numbers(4)); break;
      case double_data: fields.reals.push_back(message.fixed_numbers(8)); break;
      case int32_data:
      case int64_data:
      case uint64_data: message.append_integers(fields.integers); break;
      case string_data: fields.strings.emplace_back(message.bytes()); break;
      case name: fields.name = message.bytes(); break;
      case raw_data: fields.raw = message.bytes(); break;
      case external_data: fields.external.insert(read_key_and_value(message.bytes())); break;
      case data_location: fields.is_external = message.integer() == 1; break;
      default: break;
    }
  }
  return fields;
}

uint64_t external_number(const Fields& fields, std::string_view key, uint64_t fallback) {
  const auto entry = fields.external.find(key);
  if (entry == fields.external.end()) return fallback;
  const std::string_view text = entry->second;
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  require<FileError>(error == std::errc() && end == text.data() + text.size(),
                     "the external data's {} is '{}'; expected a count of bytes", key, text);
  return number;
}

SharedBytes external_bytes(const Fields& fields, int64_t needed, ExternalData& external) {
  const auto entry = fields.external.find("location");
  const std::string_view location = entry == fields.external.end() ? "" : entry->second;
  const SharedBytes& file = external.file(location);
  const uint64_t offset = external_number(fields, "offset", 0);
  const uint64_t length = external_number(fields, "length", needed);
  require<FileError>(offset <= file.view.size() && length <= file.view.size() - offset,
                     "'{}' is cut short: it has {} bytes, and this tensor takes {} from offset {}", location,
                     file.view.size(), length, offset);
  return file.slice(file.view.substr(offset, length));
}

/// Each integer holds the bits of one element, or one byte of packed ones.
SharedBytes narrow_integers(const std::vector<int64_t>& integers, DType dtype) {
  const size_t width = std::clamp(byte_width(dtype), 1, 8);
  std::string bytes(integers.size() * width, '\0');
  for (size_t i = 0; i < integers.size(); ++i) {
    const int64_t value = dtype == DType::boolean ? int64_t{integers[i] != 0} : integers[i];
    std::memcpy(&bytes[i * width], &value, width);
  }
  return SharedBytes::adopt(std::move(bytes));
}

SharedBytes inline_bytes(const Fields& fields, DType dtype, const SharedBytes& file) {
  if (fields.raw) return file.slice(*fields.raw);
  if (fields.reals.empty()) return narrow_integers(fields.integers, dtype);
  if (fields.reals.size() == 1) return file.slice(fields.reals[0]);
  std::string joined;
  for (const std::string_view part : fields.reals) joined += part;
  return SharedBytes::adopt(std::move(joined));
}

formats::Array to_array(Fields& fields, const SharedBytes& file, ExternalData& external) {
  formats::Array array{dtype_from_code(fields.type_code), std::move(fields.shape)};
  const int64_t count = formats::checked_element_count(array.shape);
  if (array.dtype == DType::string) {
    require<FileError>(std::ssize(fields.strings) == count, "the shape {} needs {} strings, but there are {}",
                       array.shape, count, fields.strings.size());
    array.strings = std::move(fields.strings);
    return array;
  }
  const int64_t needed = byte_size(array.dtype, count);
  array.bytes = fields.is_external ? external_bytes(fields, needed, external) : inline_bytes(fields, array.dtype, file);
  require<FileError>(std::ssize(array.bytes.view) == needed, "{} {} needs {} bytes of data, but there are {}",
                     array.dtype, array.shape, needed, array.bytes.view.size());
  return array;
}

/// An index is a position in the whole tensor, or a row of coordinates.
int64_t sparse_position(const formats::Array& indices, int64_t row, std::span<const int64_t> shape) {
  int64_t position = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t index = Scalar::read(DType::i64, indices.bytes.view.data(), row * shape.size() + axis).to_integer();
    require<FileError>(index >= 0 && index < shape[axis], "the sparse index {} is not below {}", index, shape[axis]);
    position = position * shape[axis] + index;
  }
  return position;
}

formats::Array densify(const formats::Array& values, const formats::Array& indices, const std::vector<int64_t>& shape) {
  const int64_t count = formats::checked_element_count(shape);
  const int width = byte_width(values.dtype);
  require<Unsupported>(width > 0, "sparse tensors of {} are not supported", values.dtype);
  require<OutOfMemory>(count * width <= physical_memory_bytes() / 2, "the sparse tensor {} is too large to make dense",
                       shape);
  const std::vector<int64_t> indexed = indices.shape.size() == 1 ? std::vector{count} : shape;
  const int64_t rows = formats::checked_element_count(values.shape);
  require<FileError>(
      indices.dtype == DType::i64 && formats::checked_element_count(indices.shape) == rows * std::ssize(indexed),
      "a sparse tensor of {} values has the indices {} {}", rows, indices.dtype, indices.shape);
  // The system gives zeroed pages only when they are touched.
  const auto release = [reservation = MemoryBudget::reserve(count * width)](char* bytes) { std::free(bytes); };
  const std::shared_ptr<char[]> dense(static_cast<char*>(std::calloc(count + 1, width)), release);
  require<OutOfMemory>(dense != nullptr, "the sparse tensor {} is too large to make dense", shape);
  for (int64_t row = 0; row < rows; ++row) {
    std::memcpy(&dense[sparse_position(indices, row, indexed) * width], &values.bytes.view[row * width], width);
  }
  return {values.dtype, shape, {std::string_view(dense.get(), count * width), dense}};
}

}  // namespace

DType dtype_from_code(int64_t code) {
  using enum DType;
  static constexpr std::array in_order{f32,    u8,         i8,  u16, i16,    i32,    i64,  string,   boolean,
                                       f16,    f64,        u32, u64, c64,    c128,   bf16, f8e4m3fn, f8e4m3fnuz,
                                       f8e5m2, f8e5m2fnuz, u4,  i4,  f4e2m1, f8e8m0, u2,   i2};
  require<FileError>(code != 0, "the element type is missing");
  require<Unsupported>(code > 0 && code <= std::ssize(in_order), "element type {} is unknown", code);
  return in_order[code - 1];
}

Initializer read_tensor(const SharedBytes& bytes, ExternalData& external) {
  Fields fields = read_fields(bytes.view);
  if (fields.name.empty()) return {fields.name, to_array(fields, bytes, external)};
  return {fields.name,
          with_context(formatted("tensor '{}'", fields.name), [&] { return to_array(fields, bytes, external); })};
}

std::string write_tensor(const formats::Array& array) {
  require<Unsupported>(array.bytes.view.size() < INT32_MAX, "a .pb file holds less than 2 GiB");
  int64_t code = 1;
  while (dtype_from_code(code) != array.dtype) ++code;
  std::string bytes;
  protozero::pbf_writer message(bytes);
  for (const int64_t size : array.shape) message.add_int64(tensor_field::dims, size);
  message.add_int64(tensor_field::data_type, code);
  for (const std::string& text : array.strings) message.add_bytes(tensor_field::string_data, text);
  if (!array.bytes.view.empty())
    message.add_bytes(tensor_field::raw_data, array.bytes.view.data(), array.bytes.view.size());
  return bytes;
}

Initializer read_sparse_tensor(const SharedBytes& bytes, ExternalData& external) {
  std::string_view values;
  std::string_view indices;
  std::vector<int64_t> shape;
  for (Message message(bytes.view); message.next();) {
    if (message.field() == 1) values = message.bytes();
    if (message.field() == 2) indices = message.bytes();
    if (message.field() == 3) message.append_integers(shape);
  }
  const Initializer named = read_tensor(bytes.slice(values), external);
  return {named.name, densify(named.array, read_tensor(bytes.slice(indices), external).array, shape)};
}

std::optional<std::vector<formats::Array>> read_tensors(const SharedBytes& bytes, const ValueType& type,
                                                        ExternalData& external) {
  enum : uint8_t { tensor_value = 3, sequence_value = 5 };
  std::vector<formats::Array> arrays;
  for (Message message(bytes.view); message.next();) {
    if (message.field() == tensor_value) arrays.push_back(read_tensor(bytes.slice(message.bytes()), external).array);
    if (message.field() == sequence_value && type.is_optional)
      return read_tensors(bytes.slice(message.bytes()), {}, external);
  }
  if (type.is_optional && arrays.empty()) return std::nullopt;
  return arrays;
}

}  // namespace treadle::onnx
