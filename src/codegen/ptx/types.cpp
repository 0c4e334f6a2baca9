#include "codegen/ptx/types.h"

#include <algorithm>

#include "base/error.h"
#include "base/math.h"

namespace treadle::ptx {

Storage storage_of(const ir::Type& type) {
  const int element_bits = bit_width(type.dtype);
  require<Unsupported>(element_bits >= 8, "kernels cannot hold {}; load its bytes as uint8", type.dtype);
  if (type.is_scalar() && element_bits <= 16) return {type.dtype == DType::boolean ? predicate_bits : 16, 1};
  const int word_bits = std::clamp(element_bits, 32, 64);
  return {word_bits, static_cast<int>(ceil_div(element_bits * type.lanes, word_bits))};
}

std::string type_name(DType dtype) {
  if (dtype == DType::boolean) return "pred";
  if (is_integer(dtype)) return formatted("{}{}", is_signed_integer(dtype) ? 's' : 'u', bit_width(dtype));
  require<Unsupported>(dtype <= DType::f64, "NVIDIA kernels cannot compute with {}", dtype);
  return std::string(short_name(dtype));
}

std::string word_type(int bits) { return bits == predicate_bits ? "pred" : formatted("b{}", bits); }

std::string literal(const Scalar& value) {
  if (value.dtype == DType::f32) return formatted("0f{:08X}", value.bits);
  if (value.dtype == DType::f64) return formatted("0d{:016X}", value.bits);
  if (value.dtype == DType::i32) return std::to_string(value.to_integer());
  return value.bits < 65536 ? std::to_string(value.bits) : formatted("0x{:X}", value.bits);
}

std::string braced(std::span<const std::string> words) { return "{" + join(words) + "}"; }

}  // namespace treadle::ptx
