#pragma once

#include "treadle/device.h"

struct CUstream_st;

// A `Device` is a handle on one queue of work: a stream. Work goes on the stream that its tensors and models are on.
// `Tensor::to` another stream of the same device shares the elements, and orders their use after the work queued so
// far.
namespace treadle {

class Tensor;

namespace device {
class Completion;
}

/// The same device with a queue of its own, whose work may run beside that of the others.
TREADLE_API Device new_stream(const Device& device);

/// The same device with its work on a CUDA stream that the caller owns, and keeps for as long as this is used. Null is
/// CUDA's default stream.
TREADLE_API Device on_cuda_stream(const Device& device, CUstream_st* stream);

/// `tensor`, for another library's work on `stream`, which follows the work queued so far. The stream need not outlive
/// the call: unless it is a default stream, dropping the result waits until the whole GPU is idle.
TREADLE_API Tensor lend_to_cuda_stream(const Tensor& tensor, CUstream_st* stream);

/// The CUDA stream that the device's work goes on, for other libraries to queue theirs on.
TREADLE_API CUstream_st* cuda_stream(const Device& device);

/// The point that a stream's queue had reached when the event was made.
class TREADLE_API Event {
 public:
  explicit Event(const Device& stream);

  bool is_done() const;
  void wait() const;
  /// Makes later work on `stream` wait for the event. The host waits too, unless both are on CUDA.
  void precede(const Device& stream) const;
  /// Waits for both events, which are on one device, and gives the device's time between them.
  double seconds_since(const Event& earlier) const;

 private:
  Device stream_;
  std::shared_ptr<device::Completion> completion_;
};

}  // namespace treadle
