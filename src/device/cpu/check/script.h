#pragma once

#include <map>
#include <tuple>

#include "device/cpu/check/arithmetic.h"
#include "ir/capabilities.h"
#include "ir/kernel.h"

namespace treadle::device::cpu::check {

/// An instruction, or the end of one of its blocks.
struct Step {
  enum class Kind : uint8_t { begin, otherwise, end };

  ir::Id id;
  Kind kind = Kind::begin;
  /// Where to go when no lane is active; from the end of a loop, its first step.
  int jump = 0;
  LaneLoop lane_loop = nullptr;
};

/// A lowered kernel as a flat list of steps, so that a subgroup can pause anywhere.
struct Script {
  /// Throws `Unsupported` if the kernel exceeds the capabilities.
  Script(ir::Kernel lowered, const ir::Capabilities& offered);

  /// Where in the row-major matrix each of a fragment's registers lies, by element and then by lane.
  const std::vector<int>& layout(const ir::Type& fragment) const;

  ir::Kernel kernel;
  ir::Capabilities capabilities;
  /// The invocations that run in step: a subgroup, where there are any.
  int width;
  std::vector<Step> steps;
  /// By id: a value's first register, which values with separate lifetimes share.
  std::vector<int> registers;
  int register_count = 0;
  /// By id: a declaration's position among those of its kind.
  std::vector<int> positions;

 private:
  void flatten(const ir::Block& block, std::vector<int>* breaks);
  void add_layout(const ir::Type& fragment);
  void assign_registers();

  std::map<std::tuple<ir::FragmentRole, DType, int, int>, std::vector<int>> layouts_;
};

}  // namespace treadle::device::cpu::check
