#include <bit>

#include "base/error.h"
#include "blas/operands.h"
#include "treadle/memory.h"

namespace treadle::blas {
namespace {

/// The offset is that of the first element, counted from the one with the lowest address.
lazy::Layout vector_layout(int64_t count, int64_t increment) {
  require(count >= 0, "a vector's length must not be negative, got {}", count);
  return {{count}, {increment}, evaluate(max(sym::Expr(1 - count) * increment, 0), {})};
}

lazy::Layout matrix_layout(const MatrixLayout& matrix) {
  const bool by_columns = matrix.order == Order::column_major;
  const int64_t least = std::max<int64_t>(by_columns ? matrix.rows : matrix.columns, 1);
  require(matrix.leading >= least, "the leading dimension must be at least {}, got {}", least, matrix.leading);
  require(matrix.batch_stride >= 0, "the batch stride must not be negative, got {}", matrix.batch_stride);
  lazy::Layout layout{{matrix.rows, matrix.columns},
                      {by_columns ? 1 : matrix.leading, by_columns ? matrix.leading : 1}};
  if (matrix.batch) {
    layout.shape.insert(layout.shape.begin(), *matrix.batch);
    layout.strides.insert(layout.strides.begin(), matrix.batch_stride);
  }
  return layout;
}

Tensor in_tensor(const Tensor& memory, const lazy::Layout& layout, int64_t offset) {
  require(lazy::layout_of(memory).is_contiguous(), "the memory must be contiguous, but has the strides {}",
          strides(memory));
  return as_strided(memory, layout.shape, layout.strides, offset + layout.offset);
}

Tensor at_address(void* address, DType dtype, const Device& device, const lazy::Layout& layout) {
  constexpr uintptr_t vector_bytes = 16;
  lazy::require_type(*device.context(), dtype);
  const auto overhang = static_cast<int64_t>(std::bit_cast<uintptr_t>(address) % vector_bytes);
  require(overhang % byte_width(dtype) == 0, "memory for {} must be aligned to {} bytes", dtype, byte_width(dtype));
  const int64_t offset = overhang / byte_width(dtype);
  sym::Expr length = offset + 1;
  for (size_t axis = 0; axis < layout.shape.size(); ++axis)
    length += sym::Expr(layout.shape[axis] - 1) * std::abs(layout.strides[axis]);
  const int64_t count = runtime::checked_bytes(dtype, layout.shape) == 0 ? 0 : evaluate(length, {});
  return in_tensor(wrap_device_memory(dtype, {count}, static_cast<char*>(address) - overhang, device), layout, offset);
}

}  // namespace

Tensor vector(const Tensor& memory, int64_t count, int64_t increment, int64_t offset) {
  return in_tensor(memory, vector_layout(count, increment), offset);
}

Tensor matrix(const Tensor& memory, const MatrixLayout& layout, int64_t offset) {
  return in_tensor(memory, matrix_layout(layout), offset);
}

Tensor vector(void* address, DType dtype, const Device& device, int64_t count, int64_t increment) {
  return at_address(address, dtype, device, vector_layout(count, increment));
}

Tensor matrix(void* address, DType dtype, const Device& device, const MatrixLayout& layout) {
  return at_address(address, dtype, device, matrix_layout(layout));
}

}  // namespace treadle::blas
