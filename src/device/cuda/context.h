#pragma once

#include <memory>
#include <mutex>

#include "device/cuda/driver.h"
#include "treadle/function_ref.h"

namespace treadle::device::cuda {

int attribute_of(int ordinal, DeviceAttribute attribute);

/// A GPU's primary context, which other CUDA libraries in the process share. Whatever lives in it keeps it alive.
class Context {
 public:
  explicit Context(int ordinal);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  int ordinal() const { return ordinal_; }

  /// Makes the context current for a while, and then restores the calling thread's own.
  class Scope {
   public:
    explicit Scope(const Context& context);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();
  };

  /// For destructors, which may run after a fault or after the driver has shut down: these ignore errors.
  void release(FunctionRef<void()> destroy) const noexcept;
  void release_when_idle(FunctionRef<void()> destroy) const noexcept;

  /// Held while a graph is captured, which waiting for the whole context would spoil.
  static std::mutex& capture_mutex();

 private:
  int ordinal_;
  int device_ = 0;
  CUctx_st* handle_ = nullptr;
};

using SharedContext = std::shared_ptr<const Context>;

}  // namespace treadle::device::cuda
