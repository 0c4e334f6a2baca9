#pragma once

#include "distributed/nccl.h"

namespace treadle::distributed {

/// The processes of a job.
class World {
 public:
  /// Null unless a launcher started this process.
  static World* get();

  int rank() const { return mpi_.rank(); }
  int size() const { return mpi_.size(); }
  int local_rank() const { return local_rank_; }

  /// In the order of the context's stream, whose lock is held.
  void run(const Collective& collective, runtime::Context& context, const device::BufferView& from,
           const device::BufferView& to);
  void barrier();

 private:
  World();

  /// Throws, on every rank, unless all are about to do the same. A mismatch would otherwise hang, or mix data up.
  void agree_on(const Collective& collective, bool connects);
  void leave();

  Mpi mpi_;
  int local_rank_ = 0;
  std::mutex mutex_;
  bool has_disagreed_ = false;
  std::map<std::string, std::unique_ptr<Nccl>> by_device_;
};

}  // namespace treadle::distributed
