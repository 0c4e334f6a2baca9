#include "device/cuda/commands.h"

#include <utility>

#include "device/cuda/memory.h"
#include "device/cuda/program.h"

namespace treadle::device::cuda {
namespace {

struct NativeWork : Program {
  explicit NativeWork(std::function<void(CUstream_st*)> work) : Program(Signature{}), enqueue(std::move(work)) {}

  std::function<void(CUstream_st*)> enqueue;
};

}  // namespace

Command native_command(std::function<void(CUstream_st*)> enqueue) {
  return Launch{std::make_shared<NativeWork>(std::move(enqueue))};
}

Command copy_rows(const BufferView& from, int64_t from_pitch, const BufferView& to, int64_t to_pitch, int64_t rows) {
  return native_command([=](CUstream_st* stream) {
    const auto side = [](const BufferView& row, size_t pitch) {
      return Copy2d::Side{.memory_type = memory_type_unified, .device = pointer_to(row), .pitch = pitch};
    };
    const Copy2d copy{side(from, from_pitch), side(to, to_pitch), static_cast<size_t>(from.bytes),
                      static_cast<size_t>(rows)};
    check(driver().cuMemcpy2DAsync_v2(&copy, stream), "copying rows");
  });
}

void enqueue(std::span<const Command> commands, CUstream_st* stream, bool may_overlap, bool& follows_kernel) {
  for (const Command& command : commands) {
    const bool overlap = std::exchange(follows_kernel, false) && may_overlap;
    if (const auto* launch = std::get_if<Launch>(&command)) {
      if (const auto* native = dynamic_cast<const NativeWork*>(launch->program.get())) {
        native->enqueue(stream);
      } else {
        static_cast<const CudaProgram&>(*launch->program).launch(*launch, stream, overlap);
        follows_kernel = true;
      }
    } else if (const auto* copy = std::get_if<Copy>(&command); copy != nullptr && copy->from.bytes > 0) {
      check(driver().cuMemcpyAsync(pointer_to(copy->to), pointer_to(copy->from), copy->from.bytes, stream), "copying");
    } else if (const auto* fill = std::get_if<Fill>(&command); fill != nullptr && fill->buffer.bytes > 0) {
      check(driver().cuMemsetD8Async(pointer_to(fill->buffer), fill->byte, fill->buffer.bytes, stream), "filling");
    }
  }
}

}  // namespace treadle::device::cuda
