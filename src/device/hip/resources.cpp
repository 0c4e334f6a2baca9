#include "device/hip/resources.h"

#include "base/format.h"

namespace treadle::device::hip {
namespace {

class Memory : public Allocation {
 public:
  Memory(int64_t bytes, std::shared_ptr<void> address) : Allocation(bytes), address_(std::move(address)) {}

  void* address() const override { return address_.get(); }

 private:
  std::shared_ptr<void> address_;
};

}  // namespace

Selected::Selected(int ordinal) {
  check(api().hipGetDevice(&previous_), "selecting the GPU");
  check(api().hipSetDevice(ordinal), "selecting the GPU");
}

Selected::~Selected() { api().hipSetDevice(previous_); }

std::mutex& capture_mutex() {
  // Never destroyed, since memory may be released while the process exits.
  static auto* const mutex = new std::mutex;
  return *mutex;
}

void wait_until_idle(int ordinal) noexcept {
  const std::lock_guard lock(capture_mutex());
  int previous = 0;
  if (api().hipGetDevice(&previous) != Result::success || api().hipSetDevice(ordinal) != Result::success) return;
  api().hipDeviceSynchronize();
  api().hipSetDevice(previous);
}

std::shared_ptr<Allocation> allocate_memory(int ordinal, int64_t bytes, MemoryKind kind) {
  const Selected selected(ordinal);
  const auto size = static_cast<size_t>(std::max<int64_t>(bytes, 1));
  void* address = nullptr;
  check(kind == MemoryKind::pinned    ? api().hipHostMalloc(&address, size, host_memory_portable)
        : kind == MemoryKind::managed ? api().hipMallocManaged(&address, size, managed_attach_global)
                                      : api().hipMalloc(&address, size),
        formatted("allocating {} on hip:{}", format_bytes(bytes), ordinal));
  return std::make_shared<Memory>(
      bytes, owning_until_idle(ordinal, address, kind == MemoryKind::pinned ? api().hipHostFree : api().hipFree));
}

}  // namespace treadle::device::hip
