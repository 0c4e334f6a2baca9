#include "device/cuda/memory.h"

#include <algorithm>
#include <bit>

#include "base/error.h"

namespace treadle::device::cuda {
namespace {

class OwnedMemory : public Allocation {
 public:
  OwnedMemory(SharedContext context, int64_t bytes, MemoryKind kind)
      : Allocation(bytes), context_(std::move(context)), kind_(kind) {
    const Context::Scope scope(*context_);
    const Result result = acquire(std::max<size_t>(bytes, 1));
    if (result == Result::out_of_memory && kind == MemoryKind::device) {
      size_t free = 0;
      size_t total = 0;
      driver().cuMemGetInfo_v2(&free, &total);
      fail<OutOfMemory>("cuda:{} cannot allocate {}: {} of its {} are free", context_->ordinal(), format_bytes(bytes),
                        format_bytes(free), format_bytes(total));
    }
    check(result, "allocating " + format_bytes(bytes));
  }

  ~OwnedMemory() override {
    context_->release_when_idle([&] {
      kind_ == MemoryKind::pinned ? driver().cuMemFreeHost(address_) : driver().cuMemFree_v2(pointer_to(address_));
    });
  }

  void* address() const override { return address_; }

 private:
  Result acquire(size_t bytes) {
    if (kind_ == MemoryKind::pinned) return driver().cuMemHostAlloc(&address_, bytes, host_memory_portable);
    Pointer pointer = 0;
    const Result result = kind_ == MemoryKind::managed
                              ? driver().cuMemAllocManaged(&pointer, bytes, managed_attach_global)
                              : driver().cuMemAlloc_v2(&pointer, bytes);
    address_ = std::bit_cast<void*>(pointer);
    return result;
  }

  SharedContext context_;
  MemoryKind kind_;
  void* address_ = nullptr;
};

class BorrowedMemory : public Allocation {
 public:
  BorrowedMemory(void* address, int64_t bytes) : Allocation(bytes), address_(address) {}

  void* address() const override { return address_; }

 private:
  void* address_;
};

}  // namespace

std::shared_ptr<Allocation> allocate(const SharedContext& context, int64_t bytes, MemoryKind kind) {
  if (kind == MemoryKind::managed) {
    require<Unsupported>(attribute_of(context->ordinal(), DeviceAttribute::managed_memory) != 0,
                         "cuda:{} has no managed memory; use device or pinned memory", context->ordinal());
  }
  return std::make_shared<OwnedMemory>(context, bytes, kind);
}

std::shared_ptr<Allocation> borrow(const SharedContext& context, void* address, int64_t bytes) {
  const Context::Scope scope(*context);
  if (bytes > 0) {
    for (const Pointer byte : {pointer_to(address), pointer_to(address) + bytes - 1}) {
      int ordinal = -1;
      const Result result = driver().cuPointerGetAttribute(&ordinal, pointer_device_ordinal, byte);
      require(result == Result::success && ordinal == context->ordinal(),
              "the {} bytes at {:#x} are not all memory of cuda:{}", bytes, pointer_to(address), context->ordinal());
    }
  }
  return std::make_shared<BorrowedMemory>(address, bytes);
}

}  // namespace treadle::device::cuda
