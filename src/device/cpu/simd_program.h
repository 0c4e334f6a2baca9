#pragma once

#include "base/thread_pool.h"
#include "device/cpu/code.h"
#include "device/cpu/host_device.h"

namespace treadle::device::cpu {

/// Runs a kernel's steps for each workgroup, over a pool of threads. An access outside an array throws `DeviceLost`.
class SimdProgram : public HostProgram {
 public:
  SimdProgram(Signature signature, Code code, std::shared_ptr<ThreadPool> pool)
      : HostProgram(std::move(signature)), code_(std::move(code)), pool_(std::move(pool)) {}

  void run(const Launch& launch) const override;

 private:
  void run_range(const Launch& launch, int64_t begin, int64_t end) const;
  std::string name_of_array(int64_t offset) const;

  Code code_;
  std::shared_ptr<ThreadPool> pool_;
};

}  // namespace treadle::device::cpu
