#include "random_input.h"

#include <bit>
#include <cstring>
#include <random>

#include "treadle/error.h"

namespace treadle::cli {
namespace {

Shape shape_of(const TensorInfo& input, const std::map<std::string, int64_t>& sizes) {
  if (!input.shape) throw InvalidArgument("'" + input.name + "' cannot be random: the model does not give its rank");
  Shape shape;
  for (const Dimension& dimension : *input.shape) {
    const auto named = sizes.find(dimension.name);
    shape.push_back(dimension.size.value_or(named != sizes.end() ? named->second : 1));
  }
  return shape;
}

/// `value` is a multiple of 1/128 from -1 to 1, which every float type here holds exactly.
uint64_t bits_of(float value, const TensorInfo& input) {
  using enum DType;
  const auto single = std::bit_cast<uint32_t>(value);
  switch (*input.dtype) {
    case f64: return std::bit_cast<uint64_t>(static_cast<double>(value));
    case f32: return single;
    case bf16: return single >> 16;
    // Scaling moves the exponent to float16's bias.
    case f16: return (single >> 16 & 0x8000) | (std::bit_cast<uint32_t>(value * 0x1p-112F) >> 13 & 0x7fff);
    case boolean:
    case i8:
    case u8:
    case i16:
    case u16:
    case i32:
    case u32:
    case i64:
    case u64: return value < 0 ? 0 : 1;
    default: throw Unsupported("'" + input.name + "' cannot be random: it holds " + to_string(*input.dtype));
  }
}

}  // namespace

Tensor random_input(const TensorInfo& input, const std::map<std::string, int64_t>& sizes) {
  const Shape shape = shape_of(input, sizes);
  const Tensor layout = Tensor::borrow(*input.dtype, shape, nullptr, nullptr);
  const int64_t width = bit_width(*input.dtype) / 8;
  const std::shared_ptr<char[]> bytes(new char[layout.bytes()]);
  std::seed_seq seed(input.name.begin(), input.name.end());
  std::mt19937 random(seed);
  for (int64_t i = 0, count = layout.size(); i < count; ++i) {
    const uint64_t bits = bits_of(static_cast<float>(random() % 257) / 128 - 1, input);
    std::memcpy(&bytes[i * width], &bits, width);
  }
  return Tensor::borrow(*input.dtype, shape, bytes.get(), bytes);
}

}  // namespace treadle::cli
