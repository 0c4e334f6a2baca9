#pragma once

#include <memory>
#include <utility>

#include "device/exiting.h"
#include "device/vulkan/adapter.h"

namespace treadle::device::vulkan {

/// A logical device. Whatever is made on it shares in owning it.
class Context {
 public:
  Context(Instance& instance, Adapter adapter);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  /// As `vulkan::check`, and also throws what the validation layer has reported.
  void check(VkResult result, std::string_view doing) const;

  Api api;
  Adapter adapter;
  VkDevice device = VK_NULL_HANDLE;

 private:
  Instance& instance_;
};

/// Owns one Vulkan object. It must not outlive its context.
template <class Handle>
class Owned {
 public:
  using Destroy = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);
  template <class Info>
  using Create = VkResult(VKAPI_PTR*)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*);

  Owned() = default;
  Owned(const Context& context, Handle handle, Destroy destroy)
      : device_(context.device), handle_(handle), destroy_(destroy) {}
  template <class Info>
  Owned(const Context& context, Create<Info> create, Destroy destroy, const Info& info, std::string_view doing)
      : Owned(context, VK_NULL_HANDLE, destroy) {
    Handle made = VK_NULL_HANDLE;
    const VkResult result = create(device_, &info, nullptr, &made);
    if (result == VK_SUCCESS) handle_ = made;
    context.check(result, doing);
  }
  Owned(Owned&& other) noexcept { *this = std::move(other); }
  Owned& operator=(Owned&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(handle_, other.handle_);
    std::swap(destroy_, other.destroy_);
    return *this;
  }
  ~Owned() {
    if (handle_ != VK_NULL_HANDLE && !is_exiting()) destroy_(device_, handle_, nullptr);
  }

  const Handle& get() const { return handle_; }

 private:
  VkDevice device_ = VK_NULL_HANDLE;
  Handle handle_ = VK_NULL_HANDLE;
  Destroy destroy_ = nullptr;
};

}  // namespace treadle::device::vulkan
