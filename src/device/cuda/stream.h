#pragma once

#include "device/cuda/event.h"
#include "device/staging.h"

namespace treadle::device::cuda {

class CudaStream : public Stream {
 public:
  /// Makes a stream, unless the caller lends one. Null is the driver's default stream.
  CudaStream(SharedContext context, bool may_overlap, std::optional<CUstream_st*> borrowed = std::nullopt);
  CudaStream(const CudaStream&) = delete;
  CudaStream& operator=(const CudaStream&) = delete;
  ~CudaStream() override;

  void submit(std::span<const Command> commands) override;
  void replay(const std::shared_ptr<Recording>& recording) override;
  void upload(const void* from, const BufferView& to) override;
  std::shared_ptr<Completion> download(const BufferView& from, void* to) override;
  std::shared_ptr<Completion> mark(bool timed) override;
  bool follow(const Completion& point) override;

  /// For others to put their own work on.
  CUstream_st* share();
  /// The handle, for work that is queued now, and that no kernel may overlap.
  CUstream_st* in_order();

 private:
  SharedContext context_;
  bool may_overlap_;
  bool is_borrowed_;
  bool is_shared_;
  bool follows_kernel_ = false;
  CUstream_st* handle_;
  StagingRing staging_;
};

}  // namespace treadle::device::cuda
