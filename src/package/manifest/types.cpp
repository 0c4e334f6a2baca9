#include "package/manifest/types.h"

#include <algorithm>

#include "base/error.h"

namespace treadle::package {
namespace {

struct ElementType {
  DType dtype;
  std::string_view name;
  std::string_view wgsl;
  int code;
  DType in_buffers;
};

constexpr ElementType element_types[] = {
    {DType::f32, "float32", "f32", 1, DType::f32},     {DType::f16, "float16", "f16", 10, DType::f16},
    {DType::i32, "int32", "i32", 6, DType::i32},       {DType::u32, "uint32", "u32", 12, DType::u32},
    {DType::i16, "int16", "i32", 5, DType::i32},       {DType::i8, "int8", "i32", 3, DType::i32},
    {DType::u8, "uint8", "u32", 2, DType::u32},        {DType::boolean, "bool", "u32", 9, DType::u32},
    {DType::i64, "int64", "vec2<u32>", 7, DType::i64},
};

template <class Key>
std::optional<DType> find_element_type(Key ElementType::* member, const Key& key) {
  const auto* found = std::ranges::find(element_types, key, member);
  return found != std::end(element_types) ? std::optional(found->dtype) : std::nullopt;
}

const ElementType& element_type(DType dtype) {
  const auto* found = std::ranges::find(element_types, dtype, &ElementType::dtype);
  require(found != std::end(element_types), "kernel packages have no {}; cast the tensor", dtype);
  return *found;
}

}  // namespace

std::optional<DType> find_dtype(std::string_view name) { return find_element_type(&ElementType::name, name); }

std::optional<DType> find_dtype_or_wgsl(std::string_view name) {
  return find_dtype(name) ? find_dtype(name) : find_element_type(&ElementType::wgsl, name);
}

std::optional<DType> find_dtype_by_code(int64_t onnx_code) {
  return find_element_type(&ElementType::code, static_cast<int>(std::clamp<int64_t>(onnx_code, 0, 100)));
}

std::string_view long_name(DType dtype) { return element_type(dtype).name; }
std::string_view wgsl_name(DType dtype) { return element_type(dtype).wgsl; }
int onnx_code(DType dtype) { return element_type(dtype).code; }
DType buffer_type(DType dtype) { return element_type(dtype).in_buffers; }

int64_t element_count(const std::vector<int64_t>& shape) {
  double count = 1;
  for (const int64_t size : shape) {
    count *= static_cast<double>(std::max<int64_t>(size, 1));
    require(size >= 0 && count <= 0x1p53, "no tensor can have the shape {}", shape);
  }
  return std::ranges::count(shape, 0) != 0 ? 0 : static_cast<int64_t>(count);
}

}  // namespace treadle::package
