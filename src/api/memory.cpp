#include "treadle/memory.h"

#include "api/arguments.h"
#include "base/error.h"
#include "base/math.h"
#include "device/cuda/commands.h"
#include "device/cuda/memory.h"
#include "device/overlap.h"
#include "lazy/variable.h"

namespace treadle {
namespace {

using device::MemoryKind;

constexpr int vector_bytes = 16;

/// The deleter of the lease on pinned or managed memory, by which `host_data` knows it.
struct HostReachable {
  void operator()(const void* /*unused*/) const {}
};

Tensor host_reachable_tensor(DType dtype, Shape shape, const Device& device, MemoryKind kind) {
  const int64_t bytes = runtime::checked_bytes(dtype, shape);
  auto allocation = device.context()->device().allocate(round_up(bytes + 1, device::buffer_alignment), kind);
  const std::shared_ptr<const void> lease(allocation.get(), HostReachable{});
  return lazy::shared_tensor({dtype, std::move(shape), device.context(), {{std::move(allocation), 0, bytes}, lease}});
}

/// `from`, on the stream that `to` is on.
Tensor source_for(const Tensor& from, const Tensor& to) {
  require(to.device().has_value(), "a copy goes into a device tensor; read one with Tensor::copy_to");
  require(from.dtype() == to.dtype(), "cannot copy {} into {}", from.dtype(), to.dtype());
  Tensor source = from.to(*to.device());
  lazy::prepare_for_writing(to);
  require(!device::overlap(api::view_of(source), api::view_of(to)), "cannot copy between tensors that share memory");
  return source;
}

struct Rectangle {
  device::BufferView first_row;
  int64_t pitch;
};

Rectangle rectangle_in(const Tensor& matrix, int64_t row, int64_t column, const Region& region) {
  const Shape& shape = matrix.shape();
  require(shape.size() == 2, "a 2-D copy takes matrices, got the shape {}", shape);
  const auto fits = [](int64_t first, int64_t count, int64_t size) {
    return first >= 0 && count >= 0 && count <= size - first;
  };
  require(fits(row, region.rows, shape[0]) && fits(column, region.columns, shape[1]),
          "{} rows and {} columns from ({}, {}) do not lie in a matrix of shape {}", region.rows, region.columns, row,
          column, shape);
  const int width = byte_width(matrix.dtype());
  return {api::view_of(matrix).slice((row * shape[1] + column) * width, region.columns * width), shape[1] * width};
}

}  // namespace

Tensor pinned_tensor(DType dtype, Shape shape, const Device& device) {
  return host_reachable_tensor(dtype, std::move(shape), device, MemoryKind::pinned);
}

Tensor managed_tensor(DType dtype, Shape shape, const Device& device) {
  return host_reachable_tensor(dtype, std::move(shape), device, MemoryKind::managed);
}

void* host_data(const Tensor& tensor) {
  require(std::get_deleter<HostReachable>(tensor.array().buffer.lease) != nullptr,
          "host_data takes a tensor from pinned_tensor or managed_tensor");
  return tensor.array().buffer.view.allocation->address();
}

Tensor wrap_device_memory(DType dtype, Shape shape, void* address, const Device& device,
                          std::shared_ptr<const void> owner) {
  const auto& gpu = api::cuda_device(*device.context(), "wrapping device memory").context();
  const int64_t bytes = runtime::checked_bytes(dtype, shape);
  require(device::cuda::pointer_to(address) % vector_bytes == 0, "device memory must be aligned to {} bytes, got {:#x}",
          vector_bytes, device::cuda::pointer_to(address));
  return lazy::shared_tensor({dtype,
                              std::move(shape),
                              device.context(),
                              {{device::cuda::borrow(gpu, address, bytes), 0, bytes}, std::move(owner)}});
}

void copy(const Tensor& from, const Tensor& to) {
  require(from.shape() == to.shape(), "cannot copy the shape {} into {}", from.shape(), to.shape());
  const std::array tensors{source_for(from, to), to};
  const device::Command command = device::Copy{api::view_of(tensors[0]), api::view_of(to)};
  if (to.bytes() > 0) api::submit(*to.array().context, {&command, 1}, tensors);
}

void copy_2d(const Tensor& from, const Tensor& to, const Region& region) {
  require(bit_width(to.dtype()) >= 8, "a 2-D copy takes elements of whole bytes, got {}", to.dtype());
  const std::array tensors{source_for(from, to), to};
  const Rectangle source = rectangle_in(tensors[0], region.from_row, region.from_column, region);
  const Rectangle target = rectangle_in(to, region.to_row, region.to_column, region);
  if (region.rows == 0 || region.columns == 0) return;
  runtime::Context& stream = *to.array().context;
  std::vector<device::Command> commands;
  if (dynamic_cast<device::cuda::CudaDevice*>(&stream.device()) != nullptr) {
    commands.push_back(
        device::cuda::copy_rows(source.first_row, source.pitch, target.first_row, target.pitch, region.rows));
  } else {
    const int64_t bytes = source.first_row.bytes;
    for (int64_t row = 0; row < region.rows; ++row) {
      commands.emplace_back(device::Copy{source.first_row.slice(row * source.pitch, bytes),
                                         target.first_row.slice(row * target.pitch, bytes)});
    }
  }
  api::submit(stream, commands, tensors);
}

}  // namespace treadle
