#include "device/webgpu/kernel_pipeline.h"

#include <algorithm>
#include <array>

#include "base/format.h"

namespace treadle::device::webgpu {
namespace {

std::vector<uint32_t> binding_types_of(const Signature& signature) {
  std::vector<uint32_t> types(signature.buffers.size(), api::storage_binding);
  if (!signature.scalars.empty()) types.push_back(api::uniform_binding);
  return types;
}

}  // namespace

KernelPipeline::KernelPipeline(std::shared_ptr<const Context> context, const Signature& signature,
                               std::string_view source)
    : Pipeline(std::move(context), signature, source, binding_types_of(signature)), source_(source) {}

const Pipeline& KernelPipeline::fastest_for(const Launch& launch) const {
  constexpr int64_t fewest_invocations = 1 << 15;
  if (launch.workgroups * signature().launch.workgroup_size < fewest_invocations) return *this;
  std::array<std::vector<const Allocation*>, 2> read_and_written;
  for (size_t i = 0; i < launch.buffers.size(); ++i) {
    // The placeholders of empty views are all in one buffer.
    if (launch.buffers[i].bytes == 0) return *this;
    read_and_written[signature().buffers[i].written ? 1 : 0].push_back(launch.buffers[i].allocation.get());
  }
  const auto& [read, written] = read_and_written;
  if (read.empty() || std::ranges::find_first_of(read, written) != read.end()) return *this;
  std::call_once(twin_once_, [&] { twin_ = compile_twin(); });
  if (twin_) return *twin_;
  return *this;
}

/// Null if an input is of atomics, which must be writable.
std::unique_ptr<Pipeline> KernelPipeline::compile_twin() const {
  std::string source = source_;
  std::vector<uint32_t> types = binding_types_of(signature());
  for (size_t i = 0; i < signature().buffers.size(); ++i) {
    if (signature().buffers[i].written) continue;
    const std::string declaration = formatted("@binding({}) var<storage, read", i);
    const size_t suffix = source.find(declaration) + declaration.size();
    if (source.find("atomic<", suffix) < source.find(';', suffix)) return nullptr;
    source.erase(suffix, std::string_view("_write").size());
    types[i] = api::read_only_storage_binding;
  }
  return std::make_unique<Pipeline>(context(), signature(), source, types);
}

}  // namespace treadle::device::webgpu
