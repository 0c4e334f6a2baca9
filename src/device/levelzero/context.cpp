#include "device/levelzero/context.h"

#include "base/format.h"

namespace treadle::device::levelzero {
namespace {

class Memory : public Allocation {
 public:
  Memory(SharedContext context, int64_t bytes, MemoryKind kind) : Allocation(bytes), context_(std::move(context)) {
    check(acquire(std::max<int64_t>(bytes, 1), kind),
          formatted("allocating {} on {}", format_bytes(bytes), context_->adapter.description.name));
  }

  ~Memory() override {
    if (!is_exiting()) api().zeMemFree(context_->handle.get(), address_);
  }

  void* address() const override { return address_; }

 private:
  ze_result_t acquire(size_t size, MemoryKind kind) {
    const ze_device_mem_alloc_desc_t on_device{ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
    const ze_host_mem_alloc_desc_t on_host{ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    const ze_context_handle_t context = context_->handle.get();
    const ze_device_handle_t device = context_->adapter.device;
    switch (kind) {
      case MemoryKind::pinned: return api().zeMemAllocHost(context, &on_host, size, buffer_alignment, &address_);
      case MemoryKind::managed:
        return api().zeMemAllocShared(context, &on_device, &on_host, size, buffer_alignment, device, &address_);
      default: return api().zeMemAllocDevice(context, &on_device, size, buffer_alignment, device, &address_);
    }
  }

  SharedContext context_;
  void* address_ = nullptr;
};

}  // namespace

Context::Context(Adapter opened) : adapter(std::move(opened)) {
  const ze_context_desc_t description{ZE_STRUCTURE_TYPE_CONTEXT_DESC};
  ze_context_handle_t context = nullptr;
  check(api().zeContextCreate(adapter.driver, &description, &context), "opening the GPU");
  handle = owning(context, api().zeContextDestroy);
  watch_for_exit();
}

std::shared_ptr<Allocation> allocate_memory(const SharedContext& context, int64_t bytes, MemoryKind kind) {
  return std::make_shared<Memory>(context, bytes, kind);
}

}  // namespace treadle::device::levelzero
