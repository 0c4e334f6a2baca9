#pragma once

#include "device/cuda/context.h"
#include "device/device.h"

namespace treadle::device::cuda {

class Event : public Completion {
 public:
  /// Marks the present end of `stream`.
  Event(SharedContext context, CUstream_st* stream, bool timed);

  bool is_done() override;
  void wait() override;
  double seconds_since(Completion& earlier) override;

  CUevent_st* handle() const { return handle_.get(); }

 private:
  SharedContext context_;
  std::shared_ptr<CUevent_st> handle_;
};

}  // namespace treadle::device::cuda
