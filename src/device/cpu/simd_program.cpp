#include "device/cpu/simd_program.h"

#include <algorithm>
#include <new>

#include "base/error.h"
#include "base/math.h"

namespace treadle::device::cpu {
namespace {

/// A kernel's last vector may reach past the end of its view.
constexpr int64_t vector_bytes = 16;

std::byte* frame_of_this_thread(int64_t bytes) {
  thread_local std::unique_ptr<HostAllocation> frame;
  if (!frame || frame->bytes() < bytes) {
    frame = std::make_unique<HostAllocation>(ceil_power_of_two(bytes));
    // Steps also compute on the padding of registers, which is slow if it holds subnormals.
    std::fill_n(static_cast<std::byte*>(frame->address()), frame->bytes(), std::byte{});
  }
  return static_cast<std::byte*>(frame->address());
}

void pass(std::byte* frame, Code::Argument argument, uint64_t bits) {
  if (argument.element_bytes == 8) {
    std::fill_n(reinterpret_cast<uint64_t*>(frame + argument.offset), chunk_lanes, bits);
  } else {
    std::fill_n(reinterpret_cast<uint32_t*>(frame + argument.offset), chunk_lanes, static_cast<uint32_t>(bits));
  }
}

Memory memory_of(const BufferView& view, int element_bytes) {
  if (!view.allocation) return {nullptr, 0};
  return {address_of(view), round_up(view.bytes, vector_bytes) >> floor_log2(element_bytes)};
}

}  // namespace

void SimdProgram::run(const Launch& launch) const {
  std::atomic<bool> has_failed = false;
  std::exception_ptr error;
  pool_->run(launch.workgroups, [&](int64_t begin, int64_t end) {
    try {
      run_range(launch, begin, end);
    } catch (...) {
      if (!has_failed.exchange(true)) error = std::current_exception();
    }
  });
  if (error) std::rethrow_exception(error);
}

void SimdProgram::run_range(const Launch& launch, int64_t begin, int64_t end) const {
  std::byte* frame = frame_of_this_thread(code_.frame_bytes);
  const Fault& fault = *new (frame) Fault{};
  pass(frame, code_.first_workgroup, begin);
  pass(frame, code_.workgroup_count, end - begin);
  for (size_t i = 0; i < code_.scalars.size(); ++i) pass(frame, code_.scalars[i], launch.scalars[i].bits);
  for (size_t i = 0; i < code_.buffers.size(); ++i)
    new (frame + code_.buffers[i].offset) Memory(memory_of(launch.buffers[i], code_.buffers[i].element_bytes));
  for (const Code::SharedArray& array : code_.shared)
    new (frame + array.offset) Memory{frame + array.data_offset, array.length};

  for (const Step* step = code_.steps.data(); step != nullptr;) step = step->routine(step, frame);

  if (fault.memory == nullptr) return;
  fail<DeviceLost>("kernel {} used element {}, which is outside {}", signature().name, fault.index,
                   name_of_array(reinterpret_cast<const std::byte*>(fault.memory) - frame));
}

std::string SimdProgram::name_of_array(int64_t offset) const {
  for (size_t i = 0; i < code_.buffers.size(); ++i) {
    if (code_.buffers[i].offset == offset) return formatted("buffer {}", signature().buffers[i].slot);
  }
  return "a shared or private array";
}

}  // namespace treadle::device::cpu
