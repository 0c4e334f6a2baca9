#pragma once

#include <mutex>

#include "device/levelzero/context.h"

namespace treadle::device::levelzero {

class LevelZeroProgram : public Program {
 public:
  /// Gives the driver's machine code.
  static std::string compile(const SharedContext& context, const ir::Kernel& traced);

  LevelZeroProgram(const SharedContext& context, const ir::Kernel& traced, std::string_view compiled);

  void append(const Launch& launch, ze_command_list_handle_t list) const;

 private:
  int64_t max_workgroups_;
  std::shared_ptr<_ze_kernel_handle_t> kernel_;
  mutable std::mutex arguments_mutex_;  ///< A kernel holds its arguments until it is appended.
};

}  // namespace treadle::device::levelzero
