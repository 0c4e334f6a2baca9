#include <numeric>
#include <utility>

#include "device/cpu/check/machine.h"
#include "ir/evaluate.h"

namespace treadle::device::cpu::check {
namespace {

using ir::Op;
using State = Subgroup::State;

constexpr int64_t endless_iterations = int64_t{1} << 24;

/// Follows values that come from unset variables, and reports one where it first matters.
void track_unset(Subgroup& s, const ir::Instruction& instruction) {
  const auto unset = [&](int position) -> Mask& { return s.unset[s.script.registers[instruction.operands[position]]]; };
  Mask any = 0;
  for (const ir::Id operand : instruction.operands) any |= s.unset[s.script.registers[operand]];
  Mask& result = s.unset[s.script.registers[s.current]];
  result = 0;
  if (any == 0 || instruction.op == Op::warpgroup_mma || instruction.op == Op::warpgroup_wait) return;
  if (instruction.op == Op::set) {
    unset(0) = (unset(0) & ~s.active) | (unset(1) & s.active);
  } else if (instruction.op == Op::select) {
    result = unset(0) | (unset(1) & s.truth(0)) | (unset(2) & ~s.truth(0));
  } else if (!has_effect(instruction.op) && instruction.op != Op::load) {
    result = any;
  } else {
    if (instruction.op == Op::load || instruction.op == Op::store) any = unset(2) | (any & s.truth(2));
    require<DeviceLost>((any & s.active) == 0, "unwritten memory: it uses a private value that was never set");
  }
}

void evaluate_each(Subgroup& s, const ir::Instruction& instruction) {
  const size_t count = instruction.operands.size();
  s.for_each_lane(s.active, [&](int lane) {
    std::array<Scalar, 3> operands;
    for (size_t i = 0; i < count; ++i) operands[i] = {s.operand_type(i).dtype, s.operand(i)[lane]};
    s.result()[lane] = evaluate(instruction.op, instruction.type.dtype, std::span(operands).first(count)).bits;
  });
}

void use_variable(Subgroup& s, const ir::Instruction& instruction) {
  const int words = s.operand_type(0).lanes * s.script.width;
  if (const auto found = s.accumulators.find(s.operand_id(0)); found != s.accumulators.end()) {
    require<DeviceLost>(found->second.last_group <= s.products.awaited,
                        "race: it uses an accumulator with no warpgroup_wait for the product that writes it");
    found->second.touched = true;
  } else if (s.operand_type(0).is_fragment()) {
    s.accumulators[s.operand_id(0)].touched = true;
  }
  if (instruction.op == Op::get) {
    std::copy_n(s.operand(0), words, s.result());
  } else if (s.active == s.lanes) {
    std::copy_n(s.operand(1), words, s.operand(0));
  } else {
    Word* variable = s.operand(0);
    const Word* value = s.operand(1);
    s.for_each_lane(s.active, [&](int lane) {
      for (int at = lane; at < words; at += s.script.width) variable[at] = value[at];
    });
  }
}

void shuffle(Subgroup& s, const ir::Instruction& instruction) {
  s.require_whole();
  s.for_each_lane(s.lanes, [&](int lane) {
    const int64_t source = instruction.op == Op::shuffle ? s.integer(1, lane) : lane ^ instruction.attribute(0);
    require<DeviceLost>(source >= 0 && source < s.lane_count, "out of bounds: it reads lane {} of {}", source,
                        s.lane_count);
    s.result()[lane] = s.operand(0)[source];
  });
}

void open_block(Subgroup& s, const Step& step, Op op) {
  s.frames.push_back({s.active});
  if (op == Op::if_else) {
    s.active &= s.truth(0);
    s.frames.back().otherwise = s.frames.back().entered & ~s.active;
  }
  // A loop tests its count at its end.
  if (s.active == 0 || op == Op::loop) s.next_step = step.jump;
}

void close_block(Subgroup& s, const Step& step, Op op) {
  Subgroup::Frame& frame = s.frames.back();
  if (step.kind == Step::Kind::otherwise) {
    s.active = frame.otherwise;
    if (s.active == 0) s.next_step = step.jump;
    return;
  }
  ++frame.iteration;
  if (op == Op::loop) {
    s.for_each_lane(s.active, [&](int lane) {
      if (frame.iteration >= s.integer(0, lane)) s.active &= ~(Mask{1} << lane);
    });
    std::fill_n(s.result(), s.lane_count, frame.iteration);
  }
  if (op == Op::if_else || s.active == 0) {
    s.active = frame.entered;
    s.frames.pop_back();
    return;
  }
  s.next_step = step.jump;
  if (op != Op::repeat) return;
  require<DeviceLost>(frame.iteration < endless_iterations, "deadlock: it has repeated {} times", frame.iteration);
  if (std::exchange(s.has_polled, false)) s.state = State::polling;
}

void execute(Subgroup& s, const Step& step, const ir::Instruction& instruction) {
  const int width = s.script.width;
  switch (instruction.op) {
    case Op::constant: std::fill_n(s.result(), width, instruction.attributes[0]); return;
    case Op::workgroup_index: std::fill_n(s.result(), width, s.workgroup.index); return;
    case Op::local_index: std::iota(s.result(), s.result() + width, s.first_invocation); return;
    case Op::vector:
      for (int i = 0; i < instruction.type.lanes; ++i) std::copy_n(s.operand(i), width, s.result() + i * width);
      return;
    case Op::extract: std::copy_n(s.operand(0) + instruction.attributes[0] * width, width, s.result()); return;
    case Op::get:
    case Op::set: return use_variable(s, instruction);
    case Op::if_else:
    case Op::loop:
    case Op::repeat: return open_block(s, step, instruction.op);
    case Op::break_if:
      s.active &= ~s.truth(0);
      if (s.active == 0) s.next_step = step.jump;
      return;
    case Op::shuffle:
    case Op::shuffle_xor: return shuffle(s, instruction);
    case Op::load:
    case Op::store:
    case Op::atomic:
    case Op::copy_async:
    case Op::cluster_load:
    case Op::cluster_store: return access_memory(s);
    case Op::fragment_fill:
    case Op::fragment_load:
    case Op::fragment_store:
    case Op::mma: return use_fragments(s);
    case Op::warpgroup_fence:
    case Op::warpgroup_mma:
    case Op::warpgroup_commit:
    case Op::warpgroup_wait:
    case Op::set_registers: return use_warpgroup(s);
    case Op::tensor_load:
    case Op::tensor_store: return copy_tensor(s);
    case Op::await_inputs:
    case Op::tensor_map_prefetch: return;
    default: return is_pure(instruction.op) ? evaluate_each(s, instruction) : synchronize(s);
  }
}

}  // namespace

void resume(Subgroup& s) {
  const std::vector<Step>& steps = s.script.steps;
  for (s.state = State::ready; s.state == State::ready;) {
    if (s.next_step == std::ssize(steps)) {
      s.state = State::finished;
      return;
    }
    const Step& step = steps[s.next_step++];
    s.current = step.id;
    const ir::Instruction& instruction = s.instruction();
    if (step.kind != Step::Kind::begin) {
      close_block(s, step, instruction.op);
      continue;
    }
    track_unset(s, instruction);
    if (step.lane_loop != nullptr) {
      const std::vector<ir::Id>& operands = instruction.operands;
      step.lane_loop(s.result(), s.value(operands[0]), s.value(operands[operands.size() / 2]), s.value(operands.back()),
                     s.lane_count);
    } else {
      execute(s, step, instruction);
    }
  }
  if (s.state == State::waiting) --s.next_step;
}

}  // namespace treadle::device::cpu::check
