#include "base/dtype.h"

#include <array>

namespace treadle {
namespace {

enum class Category : uint8_t { other, signed_integer, unsigned_integer, real, complex };

struct Traits {
  std::string_view name;
  std::string_view short_name;
  int bits;
  Category category;
};

using enum Category;

constexpr std::array<Traits, static_cast<size_t>(DType::string) + 1> all_traits{{
    {"bool", "bool", 8, other},
    {"int8", "i8", 8, signed_integer},
    {"uint8", "u8", 8, unsigned_integer},
    {"int16", "i16", 16, signed_integer},
    {"uint16", "u16", 16, unsigned_integer},
    {"int32", "i32", 32, signed_integer},
    {"uint32", "u32", 32, unsigned_integer},
    {"int64", "i64", 64, signed_integer},
    {"uint64", "u64", 64, unsigned_integer},
    {"float16", "f16", 16, real},
    {"bfloat16", "bf16", 16, real},
    {"float32", "f32", 32, real},
    {"float64", "f64", 64, real},
    {"complex64", "c64", 64, complex},
    {"complex128", "c128", 128, complex},
    {"float8_e4m3fn", "f8e4m3fn", 8, real},
    {"float8_e4m3fnuz", "f8e4m3fnuz", 8, real},
    {"float8_e5m2", "f8e5m2", 8, real},
    {"float8_e5m2fnuz", "f8e5m2fnuz", 8, real},
    {"float8_e8m0fnu", "f8e8m0", 8, real},
    {"float4_e2m1fn", "f4e2m1", 4, real},
    {"int4", "i4", 4, signed_integer},
    {"uint4", "u4", 4, unsigned_integer},
    {"int2", "i2", 2, signed_integer},
    {"uint2", "u2", 2, unsigned_integer},
    {"string", "string", 0, other},
}};

const Traits& traits(DType dtype) { return all_traits.at(static_cast<size_t>(dtype)); }

}  // namespace

std::string to_string(DType dtype) { return std::string(traits(dtype).name); }
std::string_view short_name(DType dtype) { return traits(dtype).short_name; }
int bit_width(DType dtype) { return traits(dtype).bits; }

bool is_float(DType dtype) { return traits(dtype).category == real; }
bool is_complex(DType dtype) { return traits(dtype).category == complex; }
bool is_signed_integer(DType dtype) { return traits(dtype).category == signed_integer; }
bool is_integer(DType dtype) { return is_signed_integer(dtype) || traits(dtype).category == unsigned_integer; }

DType compute_type(DType dtype) {
  if (bit_width(dtype) >= 32) return dtype;
  if (is_float(dtype)) return DType::f32;
  if (is_integer(dtype)) return is_signed_integer(dtype) ? DType::i32 : DType::u32;
  return dtype;
}

std::optional<DType> parse_dtype(std::string_view name) {
  for (size_t i = 0; i < all_traits.size(); ++i) {
    if (all_traits[i].name == name || all_traits[i].short_name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

}  // namespace treadle
