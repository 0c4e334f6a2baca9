#pragma once

#include <mutex>
#include <unordered_map>

#include "device/device.h"
#include "runtime/disk_cache.h"

namespace treadle::runtime {

/// Turns traced kernels into programs, compiling each only once. Many threads may call it.
class KernelCache {
 public:
  explicit KernelCache(std::shared_ptr<device::Device> device) : device_(std::move(device)) {}

  std::shared_ptr<const device::Program> get(const ir::Kernel& traced);

  int64_t compiled() const { return compiled_; }
  int64_t read_from_disk() const { return read_from_disk_; }

 private:
  struct Entry {
    std::mutex mutex;
    std::shared_ptr<const device::Program> program;
  };

  std::shared_ptr<const device::Program> load(const ir::Kernel& traced, Digest key);

  std::shared_ptr<device::Device> device_;
  DiskCache disk_;
  std::mutex mutex_;
  std::unordered_map<Digest, Entry> entries_;
  std::atomic<int64_t> compiled_ = 0;
  std::atomic<int64_t> read_from_disk_ = 0;
};

}  // namespace treadle::runtime
