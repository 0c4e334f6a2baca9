#pragma once

#include "device/cuda/context.h"
#include "device/device.h"

namespace treadle::device::cuda {

class Graph : public Recording {
 public:
  Graph(SharedContext context, std::vector<Command> commands, int compute_units, bool may_overlap);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() override;

  /// The context must be current.
  void launch(CUstream_st* stream) const;

 private:
  SharedContext context_;
  std::vector<Command> commands_;
  CUgraphExec_st* executable_ = nullptr;
  mutable std::mutex launch_mutex_;  ///< The driver does not guard a graph against other threads.
};

}  // namespace treadle::device::cuda
