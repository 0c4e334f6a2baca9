#pragma once

#include <mutex>

#include "device/metal/program.h"

namespace treadle::device::metal {

/// Kernels for the copies and fills that a blit cannot do, since macOS asks it for whole words.
class ByteKernels {
 public:
  explicit ByteKernels(Owned gpu) : gpu_(std::move(gpu)) {}

  Launch launch_for(const Copy& copy);
  Launch launch_for(const Fill& fill);

 private:
  Owned gpu_;
  std::mutex mutex_;
  std::shared_ptr<const Program> copying_;
  std::shared_ptr<const Program> filling_;
};

/// Writes commands into a command buffer. Metal orders those that share a buffer. It needs a pool.
void encode(std::span<const Command> commands, Object* command_buffer, ByteKernels& byte_kernels);

}  // namespace treadle::device::metal
