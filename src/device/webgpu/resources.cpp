#include "device/webgpu/resources.h"

#include "base/error.h"
#include "base/math.h"

namespace treadle::device::webgpu {
namespace {

std::vector<uint32_t> binding_types_of(const Signature& signature) {
  std::vector<uint32_t> types(signature.buffers.size(), api::storage_binding);
  if (!signature.scalars.empty()) types.push_back(api::uniform_binding);
  return types;
}

}  // namespace

Memory::Memory(std::shared_ptr<const Context> context, int64_t bytes)
    : Allocation(bytes),
      context_(std::move(context)),
      buffer_(context_->create_buffer(round_up(std::max<int64_t>(bytes, 1), buffer_alignment),
                                      api::usage::storage | api::usage::copy_source | api::usage::copy_destination)) {}

api::Buffer Memory::buffer_of(const BufferView& view, const Context& context) {
  const auto* memory = dynamic_cast<const Memory*>(view.allocation.get());
  require(memory != nullptr && memory->context_.get() == &context, "a buffer belongs to another device");
  require(
      view.offset >= 0 && view.bytes >= 0 && view.offset + view.bytes <= round_up(memory->bytes(), buffer_alignment),
      "a view of {} bytes at {} lies outside its allocation of {}", view.bytes, view.offset, memory->bytes());
  return memory->buffer_.get();
}

Pipeline::Pipeline(std::shared_ptr<const Context> context, const Signature& signature, std::string_view source)
    : Pipeline(std::move(context), signature, source, binding_types_of(signature)) {}

Pipeline::Pipeline(std::shared_ptr<const Context> context, Signature signature, std::string_view source,
                   std::span<const uint32_t> binding_types)
    : Program(std::move(signature)), context_(std::move(context)) {
  std::vector<api::LayoutEntry> entries;
  for (const uint32_t type : binding_types) {
    entries.push_back(
        {.binding = static_cast<uint32_t>(entries.size()), .visibility = api::compute_stage, .buffer_type = type});
  }
  layout_ = context_->create(wgpu().DeviceCreateBindGroupLayout, {.count = entries.size(), .entries = entries.data()});

  const api::BindGroupLayout group = layout();
  const auto groups = context_->create(wgpu().DeviceCreatePipelineLayout, {.count = 1, .entries = &group});
  const api::String label = api::String::of(this->signature().name);
  const api::WgslSource code{{nullptr, api::wgsl_source_type}, api::String::of(source)};
  const auto shader = context_->create(wgpu().DeviceCreateShaderModule, {&code, label});
  pipeline_ = context_->create(
      wgpu().DeviceCreateComputePipeline,
      {.label = label, .layout = groups.get(), .module = shader.get(), .entry_point = api::String::of("main")});
}

}  // namespace treadle::device::webgpu
