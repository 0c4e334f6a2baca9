#pragma once

#include "base/system.h"
#include "distributed/collective.h"

namespace treadle::distributed {

/// The part of Open MPI that we use, on a communicator of our own. Its errors end the job.
class Mpi {
 public:
  /// Starts MPI, unless the program has. Throws `Unsupported` if it is not installed.
  Mpi();

  int rank() const { return rank_; }
  int size() const { return size_; }
  std::string machine() const;

  /// On memory of the host. A broadcast works in `to` alone.
  void run(const Collective& collective, const void* from, void* to) const;

  bool is_running() const;
  /// Does nothing unless it was started here.
  void finish() const;

 private:
  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const;
  /// Open MPI's handles are the addresses of its own variables.
  void* handle(const std::string& name) const;

  SharedLibrary library_;
  bool is_ours_ = false;
  void* communicator_ = nullptr;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace treadle::distributed
