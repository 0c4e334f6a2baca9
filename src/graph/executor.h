#pragma once

#include <list>

#include "graph/memory_plan.h"
#include "graph/plan.h"
#include "treadle/tensor.h"

namespace treadle::graph {

/// A plan with its sizes filled in.
struct SizedPlan {
  std::shared_ptr<const Plan> plan;
  sym::Bindings sizes;
  std::vector<treadle::Shape> output_shapes;
  std::vector<int64_t> bytes;       ///< By buffer.
  std::vector<size_t> temporaries;  ///< The buffers that `memory` places.
  MemoryPlan memory;
  bool reports_faults = false;

  SizedPlan(std::shared_ptr<const Plan> compiled, sym::Bindings values, const runtime::Context& context);
};

/// Commands, and the transfer that follows them, if any.
struct Stretch {
  std::vector<device::Command> commands;
  std::function<void(runtime::Context&)> transfer;
  std::shared_ptr<device::Recording> recording;  ///< In place of the commands, in a replay.
};

/// All the work of one run, given where each of the plan's buffers is.
std::vector<Stretch> make_stretches(const Plan& plan, sym::Bindings sizes, std::span<const runtime::Buffer> buffers);

/// Runs plans in memory that they all share. A run that meets the same plan and addresses again is replayed.
class Executor {
 public:
  explicit Executor(std::shared_ptr<runtime::Context> context, bool poison = false)
      : context_(std::move(context)), poison_(poison) {}

  /// `arguments` are on the context's device. The outputs are ready in the stream's order. Each is fresh, unless
  /// `places` has memory for it.
  std::vector<Tensor> run(const std::shared_ptr<const SizedPlan>& sized, std::span<const Tensor> arguments,
                          std::span<const runtime::Buffer> places = {});

  /// Sets aside the memory for the temporaries of `sized` now, so that no later run up to that size has to.
  void reserve(const SizedPlan& sized);

  /// Runs each launch `repeats` times on its own, and gives the seconds that one took, in the order of the plan's.
  std::vector<double> time_launches(const SizedPlan& sized, std::span<const Tensor> arguments, int repeats);

 private:
  struct Replay {
    Digest addresses;
    std::shared_ptr<const SizedPlan> sized;
    /// Of stretches, which are recorded when the addresses come up a second time.
    std::shared_ptr<runtime::MemoryPool::Slot> slot = std::make_shared<runtime::MemoryPool::Slot>();
  };

  std::vector<Tensor> prepare_memory(const SizedPlan& sized, std::span<const runtime::Buffer> places = {});
  std::vector<runtime::Buffer> locate(const SizedPlan& sized, std::span<const Tensor> arguments,
                                      std::span<const Tensor> outputs) const;

  std::shared_ptr<runtime::Context> context_;
  bool poison_;
  std::vector<runtime::Buffer> arenas_;
  std::list<Replay> replays_;  ///< The most recent first.
};

}  // namespace treadle::graph
