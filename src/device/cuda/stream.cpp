#include "device/cuda/stream.h"

#include "device/cuda/commands.h"
#include "device/cuda/graph.h"
#include "device/cuda/memory.h"

namespace treadle::device::cuda {
namespace {

CUstream_st* create_stream(const Context& context) {
  const Context::Scope scope(context);
  CUstream_st* stream = nullptr;
  check(driver().cuStreamCreate(&stream, stream_non_blocking), "creating a stream");
  return stream;
}

}  // namespace

CudaStream::CudaStream(SharedContext context, bool may_overlap, std::optional<CUstream_st*> borrowed)
    : context_(std::move(context)),
      may_overlap_(may_overlap),
      is_borrowed_(borrowed.has_value()),
      is_shared_(is_borrowed_),
      handle_(borrowed ? *borrowed : create_stream(*context_)),
      staging_(*this, [this](int64_t bytes) { return allocate(context_, bytes, MemoryKind::pinned); }) {}

CudaStream::~CudaStream() {
  if (!is_borrowed_) context_->release([&] { driver().cuStreamDestroy_v2(handle_); });
}

void CudaStream::submit(std::span<const Command> commands) {
  const Context::Scope scope(*context_);
  if (is_shared_) follows_kernel_ = false;
  enqueue(commands, handle_, may_overlap_, follows_kernel_);
}

void CudaStream::replay(const std::shared_ptr<Recording>& recording) {
  const Context::Scope scope(*context_);
  static_cast<const Graph&>(*recording).launch(in_order());
}

void CudaStream::upload(const void* from, const BufferView& to) { staging_.upload(from, to); }

std::shared_ptr<Completion> CudaStream::download(const BufferView& from, void* to) {
  const Context::Scope scope(*context_);
  if (from.bytes > 0)
    check(driver().cuMemcpyAsync(pointer_to(to), pointer_to(from), from.bytes, in_order()), "downloading");
  return mark(false);
}

std::shared_ptr<Completion> CudaStream::mark(bool timed) {
  return std::make_shared<Event>(context_, in_order(), timed);
}

bool CudaStream::follow(const Completion& point) {
  const auto* event = dynamic_cast<const Event*>(&point);
  if (event == nullptr) return false;
  const Context::Scope scope(*context_);
  check(driver().cuStreamWaitEvent(in_order(), event->handle(), 0), "making a stream wait");
  return true;
}

CUstream_st* CudaStream::share() {
  is_shared_ = true;
  return handle_;
}

CUstream_st* CudaStream::in_order() {
  follows_kernel_ = false;
  return handle_;
}

}  // namespace treadle::device::cuda
