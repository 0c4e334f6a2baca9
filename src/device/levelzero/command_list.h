#pragma once

#include "device/levelzero/context.h"

namespace treadle::device::levelzero {

/// Commands that run one after another. It keeps what they use alive.
class CommandList {
 public:
  explicit CommandList(const SharedContext& context);

  void append(const Command& command);
  void append_copy(const BufferView& from, void* to);
  /// `ticks` is eight bytes of pinned memory.
  void append_timestamp(const BufferView& ticks);

  void close();
  /// Empties it, once it has run.
  void reset();

  ze_command_list_handle_t handle() const { return handle_.get(); }

 private:
  void append_barrier();

  std::vector<Command> commands_;
  std::vector<BufferView> others_;
  std::shared_ptr<_ze_command_list_handle_t> handle_;
};

}  // namespace treadle::device::levelzero
