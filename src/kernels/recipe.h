#pragma once

#include "ir/kernel.h"
#include "kernels/operand.h"
#include "runtime/variant.h"

namespace treadle::device {
struct BufferView;
}
namespace treadle::runtime {
class Context;
}

namespace treadle::kernels {

using ir::Capabilities;
using runtime::Config;

struct Options {
  bool tf32 = false;  ///< Products of float32 matrices may round their inputs to tf32.
  runtime::ForcedVariants variants;
  std::shared_ptr<const runtime::TunedChoices> tuned;  ///< Where it is null, plans take the process's.
};

/// Trades data with other processes, in the order of the context's stream.
using Transfer = std::function<void(runtime::Context&, const device::BufferView& from, const device::BufferView& to)>;

/// The kernels, scratch memory and repeats that carry out one step of a plan. It is only data: nothing runs here.
class Recipe {
 public:
  struct Pass {
    std::optional<ir::Kernel> kernel;
    std::vector<int> slots;  ///< If there is no kernel: those of the transfer, or else the one to zero.
    Transfer transfer;
  };
  /// Passes `first` to `end - 1` run `count` times, with `counter` going up from 0.
  struct Repeat {
    size_t first;
    size_t end;
    Index count;
    std::string counter;
  };

  Recipe(const Capabilities& capabilities, const Options& options, sym::Bindings hints)
      : capabilities_(&capabilities), options_(&options), hints_(std::move(hints)) {}

  const Capabilities& capabilities() const { return *capabilities_; }
  const Options& options() const { return *options_; }
  sym::Hints& hints() { return hints_; }

  /// Memory that lasts for the recipe, and starts with no particular content.
  Memory scratch(DType dtype, const Index& length);
  Strided scratch(DType dtype, const Shape& shape, const AxisOrder& order);
  /// Makes indices 64 bits wide if they must count up to `extent`. The lengths of all memory are covered already.
  void cover(const Index& extent);

  /// Traces a kernel, to run after those before it. It is skipped when it has no workgroups.
  void kernel(std::string_view name, const ir::LaunchShape& launch, FunctionRef<void(const Builder&)> body);
  void zero(const Memory& memory);
  /// Not in a repeat.
  void transfer(Transfer work, const Memory& from, const Memory& to);
  /// The passes that `body` adds run `count` times. Repeats do not nest. Their grids and their scratch memory may
  /// depend on the counter; the memory must then be largest in the first turn or the last.
  void repeat(const Index& count, FunctionRef<void(const Index& counter)> body);

  void note(runtime::Choice choice) { choices_.push_back(std::move(choice)); }

  const std::vector<Memory>& memories() const { return memories_; }
  std::vector<Pass>& passes() { return passes_; }
  const std::vector<Repeat>& repeats() const { return repeats_; }
  const std::vector<runtime::Choice>& choices() const { return choices_; }

 private:
  /// In a repeat, the larger of its values in the first and the last turn.
  Index largest(const Index& extent) const;

  const Capabilities* capabilities_;
  const Options* options_;
  sym::Hints hints_;
  DType index_type_ = DType::i32;
  std::vector<Memory> memories_;
  std::vector<Pass> passes_;
  std::vector<Repeat> repeats_;
  std::optional<Index> turns_;  ///< Of the repeat that is being built.
  std::vector<runtime::Choice> choices_;
};

}  // namespace treadle::kernels
