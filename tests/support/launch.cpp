#include "support/launch.h"

#include "base/math.h"
#include "ir/trace.h"

namespace treadle::testing {

void launch(device::Device& device, const ir::LaunchShape& shape, const std::vector<HostBuffer>& buffers,
            FunctionRef<void(const kernel::Builder&)> body, const sym::Bindings& values, DType index_type) {
  launch(device, ir::trace("test", shape, index_type, device.capabilities(), body), buffers, values);
}

void launch(device::Device& device, const ir::Kernel& kernel, const std::vector<HostBuffer>& buffers,
            const sym::Bindings& values) {
  const auto stream = device.create_stream();
  device::Launch call{device.load(kernel, device.compile(kernel)), evaluate(kernel.launch.workgroups, values)};
  const device::Signature& signature = call.program->signature();
  for (const auto& scalar : signature.scalars)
    call.scalars.push_back(Scalar::from_integer(scalar.dtype, values.at(scalar.name)));
  for (const auto& buffer : signature.buffers) {
    const std::span<std::byte> host = buffers.at(buffer.slot).bytes;
    const auto memory =
        device.allocate(round_up(std::ssize(host) + 1, device::buffer_alignment), device::MemoryKind::device);
    call.buffers.push_back({memory, 0, std::ssize(host)});
    stream->upload(host.data(), call.buffers.back());
  }
  stream->submit(std::vector<device::Command>{call});
  for (size_t i = 0; i < call.buffers.size(); ++i) {
    if (signature.buffers[i].written)
      stream->download(call.buffers[i], buffers[signature.buffers[i].slot].bytes.data())->wait();
  }
  stream->mark(false)->wait();
}

}  // namespace treadle::testing
