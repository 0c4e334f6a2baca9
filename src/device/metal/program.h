#pragma once

#include "device/metal/buffer.h"

namespace treadle::device::metal {

class MetalProgram : public Program {
 public:
  /// Compiles the source, which Metal keeps a cache of its own for.
  MetalProgram(Object* gpu, const ir::Kernel& traced, const std::string& source);

  void encode(const Launch& launch, Object* compute_encoder) const;

 private:
  Owned pipeline_;
};

}  // namespace treadle::device::metal
