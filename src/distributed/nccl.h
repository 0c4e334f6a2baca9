#pragma once

#include "distributed/mpi.h"
#include "runtime/context.h"

namespace treadle::distributed {

/// Collectives between NVIDIA GPUs, queued on a context's stream.
class Nccl {
 public:
  /// All ranks call it. Null, for all, unless each has a GPU of its own and the library.
  static std::unique_ptr<Nccl> connect(const Mpi& mpi, const runtime::Context& context);

  void run(const Collective& collective, runtime::Context& context, const device::BufferView& from,
           const device::BufferView& to) const;

 private:
  explicit Nccl(SharedLibrary library) : library_(std::move(library)) {}

  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const;

  SharedLibrary library_;
  void* communicator_ = nullptr;
  int ranks_ = 1;
};

}  // namespace treadle::distributed
