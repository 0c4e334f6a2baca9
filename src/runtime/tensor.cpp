#include "treadle/tensor.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "runtime/array.h"
#include "runtime/streams.h"

namespace treadle {

int64_t runtime::checked_bytes(DType dtype, const Shape& shape) {
  require(std::ranges::none_of(shape, [](int64_t size) { return size < 0; }), "the shape {} has a negative size",
          shape);
  if (std::ranges::count(shape, 0) != 0) return 0;
  int64_t bits = bit_width(dtype);
  for (const int64_t size : shape) {
    require<OutOfMemory>(!__builtin_mul_overflow(bits, size, &bits),
                         "a {} tensor of shape {} is larger than any memory", dtype, shape);
  }
  return bits / 8 + (bits % 8 != 0 ? 1 : 0);
}

Tensor::Tensor(runtime::Array array) : array_(std::make_shared<const runtime::Array>(std::move(array))) {}

Tensor Tensor::from_bytes(DType dtype, Shape shape, const void* data, size_t bytes) {
  const auto needed = static_cast<size_t>(runtime::checked_bytes(dtype, shape));
  require(bytes == needed, "a {} tensor of shape {} takes {} bytes, got {}", dtype, shape, needed, bytes);
  const auto* first = static_cast<const char*>(data);
  return Tensor({.dtype = dtype, .shape = std::move(shape), .host = SharedBytes::adopt({first, first + bytes})});
}

Tensor Tensor::borrow(DType dtype, Shape shape, const void* data, std::shared_ptr<const void> owner) {
  const std::string_view bytes(static_cast<const char*>(data), runtime::checked_bytes(dtype, shape));
  return Tensor({.dtype = dtype, .shape = std::move(shape), .host = {bytes, std::move(owner)}});
}

Tensor Tensor::empty(DType dtype, Shape shape, const Device& device) {
  runtime::Buffer buffer = device.context()->memory().allocate(runtime::checked_bytes(dtype, shape));
  return Tensor({dtype, std::move(shape), device.context(), std::move(buffer)});
}

DType Tensor::dtype() const { return array_->dtype; }
const Shape& Tensor::shape() const { return array_->shape; }
int64_t Tensor::size() const {
  return static_cast<int64_t>(std::accumulate(shape().begin(), shape().end(), uint64_t{1}, std::multiplies()));
}
int64_t Tensor::bytes() const { return byte_size(dtype(), size()); }

std::optional<Device> Tensor::device() const {
  return array_->context ? std::optional(Device(array_->context)) : std::nullopt;
}

Tensor Tensor::to(const Device& device) const {
  const std::shared_ptr<runtime::Context>& home = array_->context;
  if (home == device.context()) return *this;
  if (home && &home->device() == &device.context()->device())
    return Tensor({dtype(), shape(), device.context(), lend(array_->buffer, home, device.context())});
  return Tensor({dtype(), shape(), device.context(), device.context()->upload(to_host().data(), bytes())});
}

Tensor Tensor::to_host() const {
  if (!array_->context) return *this;
  const std::shared_ptr<char[]> copy(new char[bytes()]);
  copy_to(copy.get());
  return borrow(dtype(), shape(), copy.get(), copy);
}

void Tensor::copy_to(void* destination) const {
  if (array_->context) return array_->context->download(array_->buffer.view.slice(0, bytes()), destination);
  std::ranges::copy(array_->host.view, static_cast<char*>(destination));
}

const void* Tensor::data() const {
  if (!array_->context) return array_->host.view.data();
  const device::BufferView& view = array_->buffer.view;
  const auto* start = static_cast<const char*>(view.allocation->address());
  return start != nullptr ? start + view.offset : nullptr;
}

void Tensor::require_dtype(DType expected) const {
  require(dtype() == expected, "the tensor holds {}, not {}", dtype(), expected);
}

}  // namespace treadle
