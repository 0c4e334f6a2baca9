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

}  // namespace treadle::device::cuda
