#include "device/cuda/tensor_map.h"

#include <bit>

#include "base/error.h"

namespace treadle::device::cuda {
namespace {

TensorElement element_of(DType dtype) {
  switch (bit_width(dtype)) {
    case 8: return TensorElement::one_byte;
    case 16: return TensorElement::two_bytes;
    case 32: return TensorElement::four_bytes;
    case 64: return TensorElement::eight_bytes;
    default: fail<Unsupported>("a tensor map cannot hold {}", dtype);
  }
}

TensorSwizzle swizzle_of(int bytes) {
  switch (bytes) {
    case 0: return TensorSwizzle::none;
    case 32: return TensorSwizzle::bytes_32;
    case 64: return TensorSwizzle::bytes_64;
    case 128: return TensorSwizzle::bytes_128;
    default: fail("a swizzle spans 0, 32, 64 or 128 bytes, got {}", bytes);
  }
}

/// Drivers up to CUDA 13.1 set a flag in window maps that is only safe for tensors of 128 KiB or more.
void correct_small_window_map(EncodedTensorMap& map, const std::vector<uint64_t>& sizes,
                              const std::vector<uint64_t>& strides) {
  uint64_t bytes = strides[0];
  for (size_t axis = 0; axis < sizes.size(); ++axis) bytes += (sizes[axis] - 1) * strides[axis];
  if (driver().version <= 13010 && bytes < 128 << 10) map.words[1] &= ~(uint64_t{1} << 21);
}

}  // namespace

EncodedTensorMap encode_tensor_map(const ir::TensorMapLayout& layout, DType dtype, Pointer buffer,
                                   const sym::Bindings& values) {
  const auto rank = static_cast<uint32_t>(layout.sizes.size());
  const bool has_windows = !layout.windows.empty();
  require(rank > 0 && layout.strides.size() == rank && layout.box.size() == (has_windows ? 2 : rank) &&
              (!has_windows || layout.windows.size() + 2 == rank),
          "a tensor map of {} axes has {} strides, {} box sizes and {} windows", rank, layout.strides.size(),
          layout.box.size(), layout.windows.size());
  std::vector<uint64_t> sizes;
  std::vector<uint64_t> strides;
  for (const sym::Expr& size : layout.sizes) sizes.push_back(evaluate(size, values));
  for (const sym::Expr& stride : layout.strides) strides.push_back(byte_size(dtype, evaluate(stride, values)));
  void* const start = std::bit_cast<void*>(buffer + byte_size(dtype, evaluate(layout.offset, values)));
  const std::vector<uint32_t> box(layout.box.begin(), layout.box.end());
  std::vector<uint32_t> steps(rank, 1);
  std::vector<int> lower;
  std::vector<int> upper;
  for (const auto& window : layout.windows) {
    lower.push_back(window.lower);
    upper.push_back(window.upper);
    steps[lower.size()] = window.step;
  }

  EncodedTensorMap map{};
  const TensorElement element = element_of(dtype);
  const TensorSwizzle swizzle = swizzle_of(layout.swizzle_bytes);
  const Result result =
      has_windows ? driver().cuTensorMapEncodeIm2col(&map, element, rank, start, sizes.data(), strides.data() + 1,
                                                     lower.data(), upper.data(), box[0], box[1], steps.data(), 0,
                                                     swizzle, promote_256_bytes, 0)
                  : driver().cuTensorMapEncodeTiled(&map, element, rank, start, sizes.data(), strides.data() + 1,
                                                    box.data(), steps.data(), 0, swizzle, promote_256_bytes, 0);
  if (result != Result::success)
    check(result, formatted("mapping a tensor of sizes {}, strides of {} bytes and boxes of {}", sizes, strides, box));
  if (has_windows) correct_small_window_map(map, sizes, strides);
  return map;
}

}  // namespace treadle::device::cuda
