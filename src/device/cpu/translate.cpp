#include "device/cpu/translate.h"

#include <unordered_map>

#include "base/error.h"
#include "base/log.h"
#include "base/math.h"
#include "device/cpu/draft.h"
#include "device/cpu/passes/extents.h"
#include "device/cpu/passes/passes.h"
#include "device/cpu/simd/routines.h"
#include "ir/math/expand_math.h"
#include "ir/passes/passes.h"
#include "ir/simd.h"

namespace treadle::device::cpu {
namespace {

using ir::Id;
using ir::Instruction;
using ir::Op;
using Kind = Draft::Kind;
using Register = Draft::Register;
constexpr Register no_register = Draft::no_register;

constexpr int cache_line = 64;
constexpr int64_t max_frame_bytes = 1 << 30;

int register_bytes(DType dtype) {
  require<Unsupported>(bit_width(dtype) >= 8 && bit_width(dtype) <= 64, "kernels cannot hold {} values", dtype);
  return std::max(byte_width(dtype), 4);
}

/// Whether both types have the same bits in a register for every value of the first.
bool is_free_cast(DType from, DType to) {
  if (from == DType::boolean || from == DType::u8 || from == DType::u16) return to == DType::i32 || to == DType::u32;
  return is_integer(from) && is_integer(to) && bit_width(from) == bit_width(to);
}

class Translator {
 public:
  Translator(const ir::Kernel& kernel, Grid grid, InstructionSet instruction_set)
      : kernel_(kernel),
        grid_(grid),
        set_(instruction_set),
        extents_(kernel, grid),
        registers_(kernel.instructions.size()) {}

  Code run() {
    const std::array range{pinned(Extent::uniform, kernel_.index_type), pinned(Extent::uniform, kernel_.index_type)};
    workgroup_range_ = range;
    for (const Id id : kernel_.declarations)
      registers_[id] = pinned(extents_.of(id), is_memory(kernel_[id].op) ? DType::i32 : kernel_[id].type.dtype);
    one_ = constant(Scalar::from_integer(kernel_.index_type, 1));
    translate_block(kernel_.body, -1);
    emit({Kind::other, stop});
    merge_copies(draft_);

    Code code{.frame_bytes = cache_line};
    const std::vector<uint32_t> offsets = lay_out(draft_, code);
    code.first_workgroup = {offsets[range[0]], byte_width(kernel_.index_type)};
    code.workgroup_count = {offsets[range[1]], byte_width(kernel_.index_type)};
    for (const Id id : kernel_.declarations) declare(kernel_[id], offsets[registers_[id]], code);
    require<Unsupported>(code.frame_bytes <= max_frame_bytes, "a workgroup of kernel {} needs {}; the most is {}",
                         kernel_.name, format_bytes(code.frame_bytes), format_bytes(max_frame_bytes));
    return code;
  }

 private:
  static void declare(const Instruction& declaration, uint32_t offset, Code& code) {
    const DType dtype = declaration.type.dtype;
    if (declaration.op == Op::global) code.buffers.push_back({offset, std::max(byte_width(dtype), 1)});
    if (declaration.op == Op::scalar) code.scalars.push_back({offset, byte_width(dtype)});
    if (declaration.op != Op::shared) return;
    const int64_t length = sym::constant_of(declaration.expr);
    code.shared.push_back({offset, static_cast<uint32_t>(code.frame_bytes), length});
    code.frame_bytes += round_up(byte_size(dtype, length), cache_line);
  }

  /// The rows of a workgroup are themselves one row of lanes.
  Grid grid_of(Extent extent) const {
    return extent == Extent::lane ? grid_ : Grid{1, extent == Extent::row ? grid_.rows : 1};
  }

  Register fresh(Extent extent, DType dtype) {
    draft_.registers.push_back({grid_of(extent).chunks(), register_bytes(dtype), extent == Extent::uniform});
    return static_cast<Register>(draft_.registers.size()) - 1;
  }

  Register pinned(Extent extent, DType dtype) {
    const Register name = fresh(extent, dtype);
    draft_.registers[name].is_pinned = true;
    return name;
  }

  void emit(Draft::Entry entry) { draft_.entries.push_back(std::move(entry)); }

  /// Emits a step whose result is a new register.
  Register compute(Draft::Entry entry, Extent extent, DType dtype) {
    const Register result = entry.result = fresh(extent, dtype);
    emit(std::move(entry));
    return result;
  }

  Register constant(Scalar value) {
    const Routine routine = fill_routine(set_, Fill::immediate, register_bytes(value.dtype));
    return compute({.kind = Kind::other, .routine = routine, .immediate = static_cast<int64_t>(value.bits)},
                   Extent::uniform, value.dtype);
  }

  /// The value in a register with an element for each lane. It is spread where it was made, outside any later loop.
  Register spread(Id id) {
    if (extents_.of(id) == Extent::lane) return registers_[id];
    const auto [entry, is_new] = spread_.try_emplace(id);
    if (!is_new) return entry->second;
    const DType dtype = kernel_[id].type.dtype;
    entry->second = fresh(Extent::lane, dtype);
    const auto made = made_at_.find(id);
    draft_.entries.insert(
        made == made_at_.end() ? draft_.entries.begin() : std::next(made->second),
        {Kind::other, fill_routine(set_, Fill::rows, register_bytes(dtype)), entry->second, {registers_[id]}, grid_});
    return entry->second;
  }

  /// The value as a step of this extent can read it, chunk by chunk.
  Register operand(Id id, Extent extent) {
    return extent == Extent::lane && extents_.of(id) == Extent::row ? spread(id) : registers_[id];
  }

  std::vector<Register> operands(const Instruction& instruction, Extent extent) {
    std::vector<Register> names;
    for (const Id id : instruction.operands) names.push_back(operand(id, extent));
    return names;
  }

  int new_label() { return draft_.label_count++; }
  void place(int label) { emit({.kind = Kind::label, .immediate = label}); }
  void jump_to(int label, Routine routine, std::vector<Register> operands = {}) {
    emit({.kind = Kind::jump, .routine = routine, .operands = std::move(operands), .immediate = label});
  }

  void translate_block(const ir::Block& block, int exit) {
    for (const Id id : block) {
      if (kernel_[id].op == Op::break_if) {
        jump_to(exit, jump_if, {registers_[kernel_[id].operands[0]]});
        continue;
      }
      registers_[id] = translate_one(id);
      made_at_[id] = std::prev(draft_.entries.end());
    }
  }

  Register translate_one(Id id) {
    const Instruction& instruction = kernel_[id];
    const DType dtype = instruction.type.dtype;
    const Extent extent = extents_.of(id);
    switch (instruction.op) {
      case Op::constant: return constant(instruction.constant());
      case Op::workgroup_index: return workgroup_range_.at(instruction.attribute(0));
      case Op::local_index:
        return compute({.kind = Kind::other,
                        .routine = fill_routine(set_, Fill::columns, byte_width(dtype)),
                        .grid = grid_of(extent)},
                       extent, dtype);
      case Op::bitcast: return registers_[instruction.operands[0]];
      case Op::cast:
        return convert(operand(instruction.operands[0], extent), kernel_[instruction.operands[0]].type.dtype, dtype,
                       extent);
      case Op::get: return copy(fresh(extent, dtype), instruction.operands[0], extent);
      case Op::set: return copy(registers_[instruction.operands[0]], instruction.operands[1], extent);
      case Op::load:
      case Op::store:
      case Op::atomic: return translate_access(instruction, extent);
      case Op::reduce_lanes: return translate_reduction(instruction, extent);
      case Op::dot: return translate_dot(instruction);
      case Op::if_else: return translate_branch(instruction);
      case Op::loop:
      case Op::repeat: return translate_loop(id);
      default: break;
    }
    require<Unsupported>(is_arithmetic(instruction.op), "the CPU device has no {} operation", instruction.op);
    const Routine routine = arithmetic_routine(set_, instruction.op, kernel_[instruction.operands.back()].type.dtype);
    return compute({Kind::elementwise, routine, no_register, operands(instruction, extent), grid_of(extent)}, extent,
                   dtype);
  }

  Register convert(Register value, DType from, DType to, Extent extent) {
    if (is_free_cast(from, to)) return value;
    return compute({Kind::elementwise, cast_routine(set_, from, to), no_register, {value}, grid_of(extent)}, extent,
                   to);
  }

  Register copy(Register to, Id from, Extent extent) {
    emit({Kind::copy,
          copy_routine(set_, register_bytes(kernel_[from].type.dtype)),
          to,
          {operand(from, extent)},
          grid_of(extent)});
    return to;
  }

  Register translate_access(const Instruction& access, Extent extent) {
    const DType dtype = kernel_[access.operands[0]].type.dtype;
    Draft::Entry entry{.kind = Kind::other,
                       .operands = operands(access, is_run(access) ? Extent::row : extent),
                       .grid = grid_of(extent)};
    if (access.op == Op::atomic) {
      entry.routine = atomic_routine(dtype, kernel_.index_type);
      entry.immediate = access.attribute(0);
      return compute(std::move(entry), extent, dtype);
    }
    const Pattern pattern = is_run(access)              ? Pattern::run
                            : extent == Extent::uniform ? Pattern::uniform
                                                        : Pattern::scattered;
    entry.routine = access_routine(set_, access.op, pattern, byte_width(dtype), kernel_.index_type);
    const auto order = access.attribute<ir::MemoryOrder>(0);
    if (access.op == Op::store) {
      if (is_run(access)) entry.operands[3] = spread(access.operands[3]);
      if (order == ir::MemoryOrder::release) emit({Kind::other, fence});
      emit(std::move(entry));
      return no_register;
    }
    const Register loaded = compute(std::move(entry), extent, dtype);
    if (order == ir::MemoryOrder::acquire) emit({Kind::other, fence});
    // Any byte but 0 is true in memory, and only 1 in a register.
    return dtype == DType::boolean ? convert(loaded, DType::u32, dtype, extent) : loaded;
  }

  Register translate_reduction(const Instruction& reduction, Extent extent) {
    const Id value = reduction.operands[0];
    const DType dtype = reduction.type.dtype;
    const auto combine = reduction.attribute<Op>(0);
    const bool ignores_repeats = combine == Op::min || combine == Op::max;
    const auto reduce = [&](Register partial, Extent from, Extent to) {
      return compute({Kind::other, reduce_routine(set_, combine, dtype), no_register, {partial}, grid_of(from)}, to,
                     dtype);
    };
    if (extent == Extent::row || grid_.rows == 1) {
      if (ignores_repeats && extents_.of(value) == extent) return registers_[value];
      return reduce(spread(value), Extent::lane, extent);
    }
    if (ignores_repeats && extents_.of(value) == Extent::uniform) return registers_[value];
    const bool is_by_rows = ignores_repeats && extents_.of(value) == Extent::row;
    return reduce(is_by_rows ? registers_[value] : reduce(spread(value), Extent::lane, Extent::row), Extent::row,
                  extent);
  }

  Register translate_dot(const Instruction& dot) {
    const bool is_lanewise = dot.attribute<ir::DotKind>(0) == ir::DotKind::lanewise;
    std::vector<Register> names = operands(dot, Extent::row);
    names[0] = operand(dot.operands[0], Extent::lane);
    for (size_t i = 1; i < names.size(); ++i) {
      const bool is_by_rows = i == 3 || i == 5 || (is_lanewise && (i == 1 || i == 7));
      internal_check(extents_.of(dot.operands[i]) <= (is_by_rows ? Extent::row : Extent::uniform),
                     "an operand of dot varies too much");
    }
    constexpr std::array by_kind{dot_routine, lanewise_dot_routine, pairwise_dot_routine, quantized_dot_routine};
    const Routine routine = by_kind.at(dot.attribute(0))(set_, kernel_.index_type);
    return compute({Kind::elementwise, routine, no_register, std::move(names), grid_, dot.attribute(1)}, Extent::lane,
                   dot.type.dtype);
  }

  Register translate_branch(const Instruction& branch) {
    const int otherwise = new_label();
    const int end = new_label();
    jump_to(otherwise, jump_unless, {registers_[branch.operands[0]]});
    translate_block(branch.blocks[0], -1);
    if (!branch.blocks[1].empty()) jump_to(end, jump);
    place(otherwise);
    translate_block(branch.blocks[1], -1);
    place(end);
    return no_register;
  }

  Register translate_loop(Id id) {
    const Instruction& loop = kernel_[id];
    const bool counts = loop.op == Op::loop;
    const DType dtype = kernel_.index_type;
    const int start = new_label();
    const int end = new_label();
    const Register counter = registers_[id] = counts ? pinned(Extent::uniform, dtype) : no_register;
    if (counts) emit({Kind::other, fill_routine(set_, Fill::immediate, byte_width(dtype)), counter});
    place(start);
    if (counts) jump_to(end, jump_unless_less(dtype), {counter, registers_[loop.operands[0]]});
    made_at_[id] = std::prev(draft_.entries.end());
    translate_block(loop.blocks[0], end);
    if (counts) emit({Kind::elementwise, arithmetic_routine(set_, Op::add, dtype), counter, {counter, one_}});
    jump_to(start, jump);
    place(end);
    return counter;
  }

  const ir::Kernel& kernel_;
  Grid grid_;
  InstructionSet set_;
  Extents extents_;
  Draft draft_;
  std::vector<Register> registers_;
  std::unordered_map<Id, Register> spread_;
  std::unordered_map<Id, std::list<Draft::Entry>::iterator> made_at_;
  std::array<Register, 2> workgroup_range_{};
  Register one_ = no_register;
};

}  // namespace

Code translate(const ir::Kernel& traced, const ir::Capabilities& capabilities, InstructionSet instruction_set) {
  ir::Kernel kernel = expand_math(simplify(traced, capabilities), capabilities, has_math_routine);
  const Grid grid = choose_grid(kernel);
  kernel = remove_dead_code(flatten(kernel, capabilities, grid));
  kernel = remove_dead_code(run_in_lockstep(kernel, capabilities, grid));
  kernel = remove_dead_code(lower_indices(kernel, capabilities));
  if (debugging(Debug::source)) log_line(formatted("{} rows of {} lanes\n{}", grid.rows, grid.columns, kernel));
  return Translator(kernel, grid, instruction_set).run();
}

}  // namespace treadle::device::cpu
