#pragma once

#include "graph/node.h"
#include "kernels/recipe.h"
#include "runtime/context.h"

namespace treadle::graph {

struct Options {
  kernels::Options kernels;
  bool fuse = true;      ///< Off, every operation is a kernel: for finding faults in fusion.
  bool poison = false;   ///< Fills outputs and scratch with NaNs before each run, so that a missed write shows.
  bool float16 = false;  ///< See `narrow_to_float16`.
  /// By output, the argument whose value it replaces, and whose memory it may take.
  std::map<size_t, size_t> replaced;
};

struct Fusion;

/// A graph after its rewrites, cut into steps.
struct FusedGraph {
  std::vector<Value> outputs;
  std::shared_ptr<const Fusion> fusion;
  sym::Hints hints;
};

/// `hints` has the guards of the trace.
FusedGraph fuse_graph(std::vector<Value> outputs, sym::Hints hints, const ir::Capabilities& capabilities,
                      const Options& options);

/// A graph, compiled for one device. It serves every set of sizes that passes its guards.
struct Plan {
  enum class Role : uint8_t { temporary, argument, output, constant, status };

  struct Buffer {
    Role role = Role::temporary;
    DType dtype = DType::f32;
    Expr length;
    size_t position = 0;                              ///< Among the arguments or the outputs.
    std::shared_ptr<const runtime::Buffer> contents;  ///< Of a constant that launches read.
  };

  /// With no program, it transfers from its first buffer to its second, or else zeroes its one buffer.
  struct Launch {
    std::shared_ptr<const device::Program> program;
    std::vector<size_t> buffers;
    size_t step = 0;
    kernels::Transfer transfer;
  };

  struct StepSummary {
    std::string operations;
    std::string results;
    std::vector<std::string> origins;
    std::vector<runtime::Choice> choices;
  };

  std::vector<Condition> guards;
  std::vector<TensorType> outputs;
  /// The outputs that did take that memory. They must be given a place that holds the argument.
  std::vector<size_t> in_place;
  std::vector<Buffer> buffers;
  std::vector<Launch> launches;
  std::vector<kernels::Recipe::Repeat> repeats;  ///< Over `launches`, in order.
  std::vector<StepSummary> steps;

  bool accepts(const sym::Bindings& sizes) const;
};

/// Compiles the kernels, in parallel, and puts the constants on the device. `hints` has the guards of the trace.
Plan make_plan(runtime::Context& context, std::vector<Value> outputs, sym::Hints hints, const Options& options);

/// One step on its own. Its outputs are what the step stores, each in the layout that it has there.
struct StepPlan {
  std::shared_ptr<const Plan> plan;
  std::vector<const Node*> arguments;  ///< What the step loads, but for constants.
};

StepPlan make_step_plan(runtime::Context& context, const FusedGraph& graph, int step, const Options& options);

/// The command for one launch, given where each of the plan's buffers is. Nothing if it has no work to do.
std::optional<device::Command> make_command(const Plan::Launch& launch, std::span<const device::BufferView> views,
                                            const sym::Bindings& sizes);

std::string to_string(const Plan& plan);

}  // namespace treadle::graph
