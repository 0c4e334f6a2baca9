#include "device/vulkan/pipeline.h"

#include <cstring>

#include "base/error.h"
#include "base/file.h"
#include "base/system.h"

namespace treadle::device::vulkan {
namespace {

/// A compiled kernel is this, then the SPIR-V, then the driver's cache.
struct Header {
  uint32_t words = 0;
  uint32_t uses_subgroups = 0;
};

std::string_view bytes_of(const spirv::Shader& shader) {
  return {reinterpret_cast<const char*>(shader.words.data()), shader.words.size() * sizeof(uint32_t)};
}

}  // namespace

std::string Pipeline::compile(const std::shared_ptr<const Context>& context, const ir::Kernel& traced) {
  const spirv::Shader shader = spirv::compile(traced, context->adapter.capabilities, context->adapter.target);
  if (const auto folder = environment("TREADLE_SPIRV_DIR"))
    write_file(formatted("{}/{}-{}.spv", *folder, traced.name, Digest().add(bytes_of(shader))), bytes_of(shader));

  const Owned<VkPipelineCache> cache = Pipeline(context, traced).build(shader, {});
  const auto read_cache = [&](size_t& size, char* bytes) {
    context->check(context->api.GetPipelineCacheData(context->device, cache.get(), &size, bytes), "saving a pipeline");
  };
  size_t size = 0;
  read_cache(size, nullptr);
  std::string cached(size, '\0');
  read_cache(size, cached.data());
  cached.resize(size);

  const Header header{static_cast<uint32_t>(shader.words.size()), shader.uses_subgroups ? 1U : 0U};
  return std::string(reinterpret_cast<const char*>(&header), sizeof header).append(bytes_of(shader)).append(cached);
}

Pipeline::Pipeline(std::shared_ptr<const Context> context, const ir::Kernel& traced, std::string_view compiled)
    : Pipeline(std::move(context), traced) {
  Header header;
  compiled.copy(reinterpret_cast<char*>(&header), sizeof header);
  const size_t end = sizeof header + size_t{header.words} * sizeof(uint32_t);
  require(header.words > 0 && end <= compiled.size(), "the compiled form of kernel {} is cut short", traced.name);
  spirv::Shader shader{std::vector<uint32_t>(header.words), header.uses_subgroups != 0};
  std::memcpy(shader.words.data(), compiled.data() + sizeof header, end - sizeof header);
  build(shader, compiled.substr(end));
}

Pipeline::Pipeline(std::shared_ptr<const Context> context, const ir::Kernel& traced)
    : Program(Signature::of(traced)), context_(std::move(context)) {
  const Api& api = context_->api;
  const ir::Capabilities& capabilities = context_->adapter.capabilities;
  require<Unsupported>(std::ssize(signature().buffers) <= capabilities.max_buffers,
                       "kernel {} has {} buffers, but the device takes {}", traced.name, signature().buffers.size(),
                       capabilities.max_buffers);
  require<Unsupported>(traced.launch.cluster_size == 1 && (!traced.launch.cooperative || capabilities.forward_progress),
                       "the workgroups of kernel {} wait for each other, which this device does not allow; use the "
                       "cuda device",
                       traced.name);
  for (const Signature::ScalarArgument& scalar : signature().scalars) scalar_bytes_ += byte_width(scalar.dtype);

  std::vector<VkDescriptorSetLayoutBinding> bindings(signature().buffers.size() + (binds_scalars() ? 1 : 0));
  for (uint32_t i = 0; i < bindings.size(); ++i)
    bindings[i] = {i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT};
  const VkDescriptorSetLayoutCreateInfo set{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                            .bindingCount = static_cast<uint32_t>(bindings.size()),
                                            .pBindings = bindings.data()};
  set_layout_ = {*context_, api.CreateDescriptorSetLayout, api.DestroyDescriptorSetLayout, set, "laying out a kernel"};

  const VkPushConstantRange pushed{VK_SHADER_STAGE_COMPUTE_BIT, 0, static_cast<uint32_t>(scalar_bytes_)};
  const VkPipelineLayoutCreateInfo layout{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                          .setLayoutCount = 1,
                                          .pSetLayouts = &set_layout(),
                                          .pushConstantRangeCount = scalar_bytes_ == 0 || binds_scalars() ? 0U : 1U,
                                          .pPushConstantRanges = &pushed};
  layout_ = {*context_, api.CreatePipelineLayout, api.DestroyPipelineLayout, layout, "laying out a kernel"};
}

Owned<VkPipelineCache> Pipeline::build(const spirv::Shader& shader, std::string_view cached) {
  const Context& context = *context_;
  const Api& api = context.api;
  const std::string doing = formatted("compiling kernel {}", signature().name);
  const VkPipelineCacheCreateInfo initial{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                          .initialDataSize = cached.size(),
                                          .pInitialData = cached.data()};
  Owned<VkPipelineCache> cache(context, api.CreatePipelineCache, api.DestroyPipelineCache, initial, doing);
  const VkShaderModuleCreateInfo code{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                      .codeSize = bytes_of(shader).size(),
                                      .pCode = shader.words.data()};
  const Owned<VkShaderModule> module(context, api.CreateShaderModule, api.DestroyShaderModule, code, doing);

  VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                   .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                             .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                             .module = module.get(),
                                             .pName = "main"},
                                   .layout = layout()};
  const int width = context.adapter.capabilities.subgroup_width;
  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo required{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = static_cast<uint32_t>(width)};
  if (shader.uses_subgroups && context.adapter.chooses_subgroup_width) info.stage.pNext = &required;
  if (shader.uses_subgroups && signature().launch.workgroup_size % width == 0)
    info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;

  VkPipeline pipeline = VK_NULL_HANDLE;
  const VkResult result = api.CreateComputePipelines(context.device, cache.get(), 1, &info, nullptr, &pipeline);
  pipeline_ = {context, pipeline, api.DestroyPipeline};
  context.check(result, doing);
  return cache;
}

}  // namespace treadle::device::vulkan
