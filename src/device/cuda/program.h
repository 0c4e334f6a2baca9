#pragma once

#include "codegen/ptx/target.h"
#include "device/cuda/function.h"
#include "device/device.h"

namespace treadle::device::cuda {

/// A kernel that was traced, as opposed to one that came as PTX.
class CudaProgram : public Program {
 public:
  /// The bytes that the constructor takes.
  static std::string compile(const Context& context, const ir::Kernel& traced, const ir::Capabilities& capabilities,
                             const ptx::Target& target);

  CudaProgram(SharedContext context, const ir::Kernel& traced, std::string_view compiled);

  int occupancy() const { return function_.occupancy(geometry_); }

  /// The context must be current.
  void launch(const Launch& launch, CUstream_st* stream, bool overlap) const;

 private:
  Function function_;
  Geometry geometry_;
};

/// Puts commands on a stream, of a context that is current. Kernels overlap the kernels before them if `may_overlap`.
/// `follows_kernel` tells whether the stream's last work is one of our kernels, and is kept up to date.
void enqueue(std::span<const Command> commands, CUstream_st* stream, bool may_overlap, bool& follows_kernel);

}  // namespace treadle::device::cuda
