#include "device/cpu/check/script.h"

#include <algorithm>

#include "base/error.h"
#include "symbolic/analysis.h"

namespace treadle::device::cpu::check {
namespace {

using ir::Id;
using ir::Op;

void check_limits(const ir::Kernel& kernel, const ir::Capabilities& offered) {
  const auto at_most = [&](int64_t needed, int64_t limit, std::string_view what) {
    require<Unsupported>(needed <= limit, "kernel {} needs {} {}, but the device has {}", kernel.name, needed, what,
                         limit);
  };
  at_most(shared_bytes(kernel), offered.max_shared_bytes, "bytes of shared memory");
  at_most(std::ssize(kernel.declared(Op::global)), offered.max_buffers, "buffers");
  at_most(kernel.launch.cluster_size, offered.max_cluster_size, "workgroups in a cluster");
  require<Unsupported>(!kernel.launch.cooperative || offered.forward_progress,
                       "kernel {} is cooperative, but the device cannot keep workgroups resident", kernel.name);
  walk(kernel, kernel.body, [&](Id id) {
    const Op op = kernel[id].op;
    const bool lacks_type = kernel[id].type.dtype == DType::f64 && !offered.float64;
    const bool lacks_subgroups = op >= Op::subgroup_barrier && op <= Op::shuffle_xor && offered.subgroup_width == 0;
    require<Unsupported>(!lacks_type && !lacks_subgroups, "kernel {} needs {}, which the device lacks", kernel.name,
                         lacks_type ? "float64" : "subgroups");
  });
}

/// For each step, the values that it is the last to need.
std::vector<std::vector<Id>> find_last_uses(const ir::Kernel& kernel, const std::vector<Step>& steps) {
  std::vector<int> defined(kernel.instructions.size(), -1), last(kernel.instructions.size(), -1), open_loops;
  for (int at = 0; at < std::ssize(steps); ++at) {
    const Step& step = steps[at];
    if (step.kind == Step::Kind::begin) defined[step.id] = at;
    last[step.id] = std::max(last[step.id], at);
    for (const Id operand : kernel[step.id].operands) {
      // A value from outside a loop is needed until the loop ends.
      const auto loop = std::ranges::upper_bound(open_loops, defined[operand]);
      last[operand] = std::max(last[operand], loop == open_loops.end() ? at : steps[*loop].jump);
    }
    if (kernel[step.id].op != Op::loop && kernel[step.id].op != Op::repeat) continue;
    step.kind == Step::Kind::begin ? open_loops.push_back(at) : open_loops.pop_back();
  }
  std::vector<std::vector<Id>> dying(steps.size());
  for (Id id = 0; id < std::ssize(last); ++id) {
    if (defined[id] >= 0) dying[last[id]].push_back(id);
  }
  return dying;
}

}  // namespace

Script::Script(ir::Kernel lowered, const ir::Capabilities& offered)
    : kernel(std::move(lowered)),
      capabilities(offered),
      width(offered.subgroup_width > 0 ? offered.subgroup_width : 64),
      registers(kernel.instructions.size()),
      positions(kernel.instructions.size()) {
  check_limits(kernel, offered);
  std::map<Op, int> counts;
  for (const Id id : kernel.declarations) {
    positions[id] = counts[kernel[id].op]++;
    add_layout(kernel[id].type);
  }
  flatten(kernel.body, nullptr);
  assign_registers();
}

const std::vector<int>& Script::layout(const ir::Type& fragment) const {
  return layouts_.at({fragment.role, fragment.dtype, fragment.rows, fragment.columns});
}

void Script::add_layout(const ir::Type& fragment) {
  if (!fragment.is_fragment()) return;
  std::vector<int>& places = layouts_[{fragment.role, fragment.dtype, fragment.rows, fragment.columns}];
  for (auto i = static_cast<int>(places.size()); i < fragment.lanes * width; ++i) {
    if (capabilities.known_fragment_layout) {
      const auto [row, column] = fragment_position(fragment, i % width, i / width);
      places.push_back(static_cast<int>(sym::constant_of(row * fragment.columns + column)));
    } else {
      places.push_back(i);
    }
  }
}

void Script::flatten(const ir::Block& block, std::vector<int>* breaks) {
  for (const Id id : block) {
    const ir::Instruction& instruction = kernel[id];
    const auto first = static_cast<int>(steps.size());
    steps.push_back({id});
    add_layout(instruction.type);
    if (instruction.op == Op::break_if) breaks->push_back(first);
    if (instruction.op >= Op::negate && instruction.op <= Op::bitcast)
      steps.back().lane_loop =
          find_lane_loop(instruction.op, kernel[instruction.operands[0]].type.dtype, instruction.type.dtype);

    std::vector<int> skipping{first};
    for (const ir::Block& nested : instruction.blocks) {
      flatten(nested, &skipping);
      const auto after = static_cast<int>(steps.size());
      for (const int step : skipping) steps[step].jump = after;
      steps.push_back({id, &nested == &instruction.blocks.back() ? Step::Kind::end : Step::Kind::otherwise, first + 1});
      skipping = {after};
    }
  }
}

void Script::assign_registers() {
  std::map<int, std::vector<int>> unused;  // By size.
  const auto size_of = [&](Id id) { return std::max<int>(kernel[id].type.lanes, 1); };
  const auto assign = [&](Id id) {
    std::vector<int>& fitting = unused[size_of(id)];
    if (fitting.empty()) {
      fitting.push_back(register_count);
      register_count += size_of(id);
    }
    registers[id] = fitting.back();
    fitting.pop_back();
  };
  for (const Id id : kernel.declarations) assign(id);
  const std::vector<std::vector<Id>> dying = find_last_uses(kernel, steps);
  for (size_t at = 0; at < steps.size(); ++at) {
    if (steps[at].kind == Step::Kind::begin) assign(steps[at].id);
    for (const Id id : dying[at]) unused[size_of(id)].push_back(registers[id]);
  }
}

}  // namespace treadle::device::cpu::check
