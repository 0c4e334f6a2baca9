#include "device/cpu/check/machine.h"
#include "ir/evaluate.h"

namespace treadle::device::cpu::check {
namespace {

using ir::Atomic;
using ir::MemoryOrder;
using ir::Op;

void read_vector(Subgroup& s, Array& memory, int64_t index, const Stamp& stamp) {
  const int count = s.instruction().type.lanes;
  if (count > 1) memory.check_alignment(index, count * memory.element_bytes());
  Word* to = s.result() + stamp.lane;
  for (int i = 0; i < count; ++i) to[i * s.script.width] = memory.read(index + i, s, stamp);
}

void write_vector(Subgroup& s, Array& memory, int64_t index, const Stamp& stamp) {
  const int count = s.operand_type(3).lanes;
  if (count > 1) memory.check_alignment(index, count * memory.element_bytes());
  const Word* from = s.operand(3) + stamp.lane;
  for (int i = 0; i < count; ++i) s.grid.changed |= memory.write(index + i, from[i * s.script.width], s, stamp);
}

Stamp stamp_for(const Subgroup& s, int lane, bool atomic) {
  Stamp stamp = s.stamp(lane);
  stamp.atomic = atomic;
  return stamp;
}

void load(Subgroup& s) {
  const auto order = s.instruction().attribute<MemoryOrder>(0);
  std::fill_n(s.result(), s.instruction().type.lanes * s.script.width, 0);
  s.has_polled |= order != MemoryOrder::plain;
  s.for_each_lane(s.active & s.truth(2), [&](int lane) {
    Array& memory = s.array(0, lane);
    read_vector(s, memory, s.integer(1, lane), stamp_for(s, lane, order != MemoryOrder::plain));
    if (order == MemoryOrder::acquire) s.clock.join(memory.released(s.integer(1, lane)));
  });
}

void store(Subgroup& s) {
  const auto order = s.instruction().attribute<MemoryOrder>(0);
  s.for_each_lane(s.active & s.truth(2), [&](int lane) {
    Array& memory = s.array(0, lane);
    write_vector(s, memory, s.integer(1, lane), stamp_for(s, lane, order != MemoryOrder::plain));
    if (order == MemoryOrder::release) s.release(memory.released(s.integer(1, lane)));
  });
}

Word updated(Subgroup& s, Word old, int lane) {
  const DType dtype = s.instruction().type.dtype;
  const Word value = s.operand(2)[lane];
  const auto combined = [&](Op op) {
    return evaluate(op, dtype, std::array<Scalar, 2>{{{dtype, old}, {dtype, value}}}).bits;
  };
  switch (s.instruction().attribute<Atomic>(0)) {
    case Atomic::add: return combined(Op::add);
    case Atomic::min: return combined(Op::min);
    case Atomic::max: return combined(Op::max);
    case Atomic::bit_and: return old & value;
    case Atomic::bit_or: return old | value;
    case Atomic::exchange: return value;
    case Atomic::compare_exchange: return old == s.operand(3)[lane] ? value : old;
  }
  internal_error("an unknown atomic");
}

void atomic(Subgroup& s) {
  s.has_polled = true;
  s.for_each_lane(s.active, [&](int lane) {
    Array& memory = s.array(0, lane);
    const Stamp stamp = stamp_for(s, lane, true);
    const Word old = memory.read(s.integer(1, lane), s, stamp);
    s.grid.changed |= memory.write(s.integer(1, lane), updated(s, old, lane), s, stamp);
    s.result()[lane] = old;
  });
}

void copy_async(Subgroup& s) {
  Array& shared = s.array(0);
  Array& global = s.array(2);
  const int64_t count = s.instruction().attribute(0), bytes = count * shared.element_bytes();
  require<DeviceLost>(bytes == 4 || bytes == 8 || bytes == 16, "it copies {} bytes, not 4, 8 or 16", bytes);
  s.for_each_lane(s.active, [&](int lane) {
    const int64_t to = s.integer(1, lane), from = s.integer(3, lane);
    const bool guard = s.operand(4)[lane] != 0;
    const Stamp stamp = s.stamp(s.copies, lane);
    shared.check_alignment(to, bytes);
    if (guard) global.check_alignment(from, bytes);
    for (int i = 0; i < count; ++i) shared.write(to + i, guard ? global.read(from + i, s, stamp) : 0, s, stamp);
  });
}

void access_cluster(Subgroup& s) {
  const ir::Instruction& access = s.instruction();
  s.for_each_lane(s.active, [&](int lane) {
    Workgroup& owner = visit(s, s.integer(2, lane));
    Array& memory = s.shared_array(0, owner);
    Stamp stamp = s.stamp(lane);
    if (access.operands.size() > 4) {
      const int bytes = s.operand_type(3).lanes * memory.element_bytes();
      require<DeviceLost>(bytes == 4 || bytes == 8 || bytes == 16, "it stores {} bytes, not 4, 8 or 16", bytes);
      stamp = deliver_bytes(s, owner, 4, lane, bytes);
    }
    note_visit(owner, stamp);
    (access.op == Op::cluster_load ? read_vector : write_vector)(s, memory, s.integer(1, lane), stamp);
  });
}

}  // namespace

void access_memory(Subgroup& s) {
  switch (s.instruction().op) {
    case Op::load: return load(s);
    case Op::store: return store(s);
    case Op::atomic: return atomic(s);
    case Op::copy_async: return copy_async(s);
    default: return access_cluster(s);
  }
}

}  // namespace treadle::device::cpu::check
