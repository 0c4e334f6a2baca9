#pragma once

#include "device/vulkan/context.h"

namespace treadle::device::vulkan {

/// A kernel as a compute pipeline.
class Pipeline : public Program {
 public:
  /// The kernel's SPIR-V together with the driver's pipeline cache for it, so that `Pipeline` need not compile again.
  static std::string compile(const std::shared_ptr<const Context>& context, const ir::Kernel& traced);

  Pipeline(std::shared_ptr<const Context> context, const ir::Kernel& traced, std::string_view compiled);

  const Context& context() const { return *context_; }
  VkPipeline handle() const { return pipeline_.get(); }
  VkPipelineLayout layout() const { return layout_.get(); }
  const VkDescriptorSetLayout& set_layout() const { return set_layout_.get(); }
  /// Whether the scalars go in one more buffer, since push constants cannot hold them.
  bool binds_scalars() const { return scalar_bytes_ > context_->adapter.target.push_constant_bytes; }

 private:
  Pipeline(std::shared_ptr<const Context> context, const ir::Kernel& traced);
  /// Returns the cache that the driver used, which started from `cached`.
  Owned<VkPipelineCache> build(const spirv::Shader& shader, std::string_view cached);

  std::shared_ptr<const Context> context_;
  int scalar_bytes_ = 0;
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  Owned<VkPipeline> pipeline_;
};

}  // namespace treadle::device::vulkan
