#include "device/cuda/device.h"

#include <algorithm>

#include "base/format.h"
#include "device/cuda/graph.h"
#include "device/cuda/memory.h"
#include "device/cuda/program.h"

namespace treadle::device::cuda {
namespace {

ir::Capabilities find_capabilities(int ordinal, const ptx::Target& target) {
  ir::Capabilities capabilities = ptx::capabilities_of(target.sm);
  capabilities.compute_units = attribute_of(ordinal, DeviceAttribute::multiprocessors);
  capabilities.max_shared_bytes =
      std::min<int64_t>(capabilities.max_shared_bytes, attribute_of(ordinal, DeviceAttribute::max_shared_bytes));
  capabilities.forward_progress = attribute_of(ordinal, DeviceAttribute::cooperative_launch) != 0;
  return capabilities;
}

}  // namespace

int compute_capability(int ordinal) {
  return attribute_of(ordinal, DeviceAttribute::major) * 10 + attribute_of(ordinal, DeviceAttribute::minor);
}

CudaDevice::CudaDevice(Description description, int ordinal, const ptx::Target& target)
    : description_(std::move(description)),
      target_(target),
      capabilities_(find_capabilities(ordinal, target)),
      context_(std::make_shared<Context>(ordinal)) {}

std::shared_ptr<Allocation> CudaDevice::allocate(int64_t bytes, MemoryKind kind) {
  return cuda::allocate(context_, bytes, kind);
}

std::unique_ptr<Stream> CudaDevice::create_stream() {
  return std::make_unique<CudaStream>(context_, target_.overlaps());
}

std::unique_ptr<Stream> CudaDevice::borrow_stream(CUstream_st* stream) {
  return std::make_unique<CudaStream>(context_, target_.overlaps(), stream);
}

std::shared_ptr<Recording> CudaDevice::record(std::vector<Command> commands) {
  return std::make_shared<Graph>(context_, std::move(commands), capabilities_.compute_units, target_.overlaps());
}

std::string CudaDevice::compiler_identity() const {
  return formatted("cuda {} sm_{} as sm_{} overlap {}", driver().version, compute_capability(context_->ordinal()),
                   target_.sm, target_.overlaps());
}

std::string CudaDevice::compile(const ir::Kernel& traced) {
  return CudaProgram::compile(*context_, traced, capabilities_, target_);
}

std::shared_ptr<Program> CudaDevice::load(const ir::Kernel& traced, std::string_view compiled) {
  return std::make_shared<CudaProgram>(context_, traced, compiled);
}

}  // namespace treadle::device::cuda
