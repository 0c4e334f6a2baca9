#include "device/levelzero/command_list.h"

#include "device/addresses.h"
#include "device/levelzero/program.h"

namespace treadle::device::levelzero {

CommandList::CommandList(const SharedContext& context) {
  const ze_command_list_desc_t description{.stype = ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC,
                                           .commandQueueGroupOrdinal = context->adapter.queue_group};
  ze_command_list_handle_t list = nullptr;
  check(api().zeCommandListCreate(context->handle.get(), context->adapter.device, &description, &list),
        "creating a command list");
  handle_ = owning(list, api().zeCommandListDestroy, context);
}

void CommandList::append(const Command& command) {
  commands_.push_back(command);
  if (const auto* copy = std::get_if<Copy>(&command)) return append_copy(copy->from, address_of(copy->to));
  if (const auto* launch = std::get_if<Launch>(&command)) {
    static_cast<const LevelZeroProgram&>(*launch->program).append(*launch, handle());
  } else if (const Fill& fill = std::get<Fill>(command); fill.buffer.bytes > 0) {
    check(api().zeCommandListAppendMemoryFill(handle(), address_of(fill.buffer), &fill.byte, 1, fill.buffer.bytes,
                                              nullptr, 0, nullptr),
          "filling");
  }
  append_barrier();
}

void CommandList::append_copy(const BufferView& from, void* to) {
  if (from.bytes == 0) return;
  others_.push_back(from);
  check(api().zeCommandListAppendMemoryCopy(handle(), to, address_of(from), from.bytes, nullptr, 0, nullptr),
        "copying");
  append_barrier();
}

void CommandList::append_timestamp(const BufferView& ticks) {
  others_.push_back(ticks);
  check(api().zeCommandListAppendWriteGlobalTimestamp(handle(), reinterpret_cast<uint64_t*>(address_of(ticks)), nullptr,
                                                      0, nullptr),
        "reading the GPU's clock");
  append_barrier();
}

/// Commands start in order, but only a barrier keeps them from overlapping.
void CommandList::append_barrier() {
  check(api().zeCommandListAppendBarrier(handle(), nullptr, 0, nullptr), "ordering commands");
}

void CommandList::close() { check(api().zeCommandListClose(handle()), "closing a command list"); }

void CommandList::reset() {
  check(api().zeCommandListReset(handle()), "emptying a command list");
  commands_.clear();
  others_.clear();
}

}  // namespace treadle::device::levelzero
