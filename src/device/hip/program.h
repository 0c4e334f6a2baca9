#pragma once

#include "device/hip/resources.h"

namespace treadle::device::hip {

/// The code object that hiprtc makes of a source.
std::string compile_source(const std::string& source, const std::string& architecture);

class HipProgram : public Program {
 public:
  HipProgram(int ordinal, const ir::Kernel& traced, std::string_view code);

  /// The GPU must be current.
  void launch(const Launch& launch, ihipStream_t* stream) const;

 private:
  std::string code_;  ///< The runtime may read it until the module is unloaded.
  std::shared_ptr<ihipModule_t> module_;
  ihipModuleSymbol_t* function_ = nullptr;
};

}  // namespace treadle::device::hip
