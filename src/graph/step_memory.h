#pragma once

#include "graph/lowering.h"
#include "graph/node_map.h"

namespace treadle::graph {

/// The memory that a step reads and writes.
class StepMemory {
 public:
  StepMemory(const Fusion& fusion, int step, LoweredStep& result, const Predecessors& predecessors);

  bool is_loaded(const Node& node) const { return fusion_.is_loaded_in(step_, node); }
  bool overwrites() const { return overwrites_; }
  const kernels::Strided& layout(const Node& node) const { return layouts_.at(&node); }
  kernels::Memory status_word(const std::string& fault);

  /// `node` as a strided tensor, if it is a linear view of something in memory.
  std::optional<kernels::Strided> strided_view(const Node& node) const;

 private:
  const Fusion& fusion_;
  int step_;
  LoweredStep& result_;
  NodeMap<kernels::Strided> layouts_;
  bool overwrites_ = false;
};

}  // namespace treadle::graph
