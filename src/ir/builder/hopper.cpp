#include "treadle/kernel/hopper.h"

#include "base/error.h"
#include "ir/assembler.h"

namespace treadle::experimental {
namespace {

using ir::Id;
using ir::Op;

ir::Assembler& assembler_of(const Buffer& buffer) { return *buffer.declaration().assembler(); }

bool is_available(const ir::Capabilities& capabilities, Op op) {
  if (op >= Op::cluster_barrier) return capabilities.max_cluster_size > 1;
  if (op >= Op::warpgroup_fence && op <= Op::set_registers) return capabilities.warpgroup_mma;
  return op == Op::await_inputs || capabilities.tensor_copy;
}

Id emit(ir::Assembler& out, Op op, std::vector<Id> operands = {}, std::vector<int64_t> attributes = {},
        ir::Type type = ir::Type::none()) {
  require<Unsupported>(is_available(out.capabilities(), op), "this device has no {}", op);
  return out.add({op, type, std::move(operands), std::move(attributes)});
}

/// Ranks, parities, byte counts and coordinates are 32 bits wide whatever the kernel's indices are.
Id word(ir::Assembler& out, const Index& index) { return Value(index).in(out, DType::i32).id(); }

/// The operands that name an element of shared memory, followed by `others`.
std::vector<Id> at(const Buffer& memory, const Index& index, const std::vector<Id>& others = {}) {
  std::vector<Id> operands{memory.declaration().id(), assembler_of(memory).index(index)};
  operands.insert(operands.end(), others.begin(), others.end());
  return operands;
}

void mbarrier_op(Op op, const Mbarrier& barrier, const Index& argument) {
  ir::Assembler& out = assembler_of(barrier.memory);
  emit(out, op, at(barrier.memory, barrier.index, {word(out, argument)}));
}

void start_product(const Variable& accumulator, const std::vector<Id>& a_operands, const SharedMatrix& a,
                   const SharedMatrix& b, const Value& accumulate) {
  ir::Assembler& out = assembler_of(b.memory);
  std::vector<Id> operands = at(b.memory, b.index, a_operands);
  operands.insert(operands.begin(), {accumulator.declaration().id(), accumulate.in(out, DType::boolean).id()});
  const DType b_type = b.codes.value_or(b.memory.dtype());
  emit(out, Op::warpgroup_mma, operands,
       {a.transposed ? 1 : 0, a.panel_stride, b.transposed ? 1 : 0, b.panel_stride,
        static_cast<int64_t>(a.codes.value_or(b_type)), static_cast<int64_t>(b_type)});
}

}  // namespace

void initialize(const Mbarrier& barrier, int arrivals) {
  emit(assembler_of(barrier.memory), Op::mbarrier_init, at(barrier.memory, barrier.index), {arrivals});
}

void arrive(const Mbarrier& barrier) {
  emit(assembler_of(barrier.memory), Op::mbarrier_arrive, at(barrier.memory, barrier.index));
}
void arrive(const Mbarrier& barrier, const Index& cluster_rank) {
  mbarrier_op(Op::mbarrier_arrive, barrier, cluster_rank);
}
void arrive_expecting(const Mbarrier& barrier, const Index& bytes) { mbarrier_op(Op::mbarrier_expect, barrier, bytes); }
void wait(const Mbarrier& barrier, const Index& parity) { mbarrier_op(Op::mbarrier_wait, barrier, parity); }

TensorMap tensor_map(const Buffer& global, const TensorMapLayout& layout) {
  ir::Assembler& out = assembler_of(global);
  const auto position = std::ssize(out.kernel().tensor_maps);
  out.kernel().tensor_maps.push_back(layout);
  return {{out, emit(out, Op::tensor_map, {global.declaration().id()}, {position}, {global.dtype()})}};
}

void prefetch(const TensorMap& map) {
  emit(*map.declaration.assembler(), Op::tensor_map_prefetch, {map.declaration.id()});
}

void tensor_load(const Buffer& shared, const Index& index, const TensorMap& map, const std::vector<Index>& coordinates,
                 const Mbarrier& barrier, int multicast) {
  ir::Assembler& out = assembler_of(shared);
  std::vector<Id> operands =
      at(shared, index, {map.declaration.id(), barrier.memory.declaration().id(), out.index(barrier.index)});
  for (const Index& coordinate : coordinates) operands.push_back(word(out, coordinate));
  emit(out, Op::tensor_load, operands, {multicast});
}

void tensor_store(const Buffer& shared, const Index& index, const TensorMap& map,
                  const std::vector<Index>& coordinates) {
  ir::Assembler& out = assembler_of(shared);
  std::vector<Id> operands = at(shared, index, {map.declaration.id()});
  for (const Index& coordinate : coordinates) operands.push_back(word(out, coordinate));
  emit(out, Op::tensor_store, operands);
}

void tensor_store_commit(const Builder& k) { emit(k.assembler(), Op::tensor_store_commit); }
void tensor_store_wait(const Builder& k, int pending) { emit(k.assembler(), Op::tensor_store_wait, {}, {pending}); }
void async_fence(const Builder& k) { emit(k.assembler(), Op::async_fence); }

Variable warpgroup_accumulator(const Builder& k, int n, DType dtype) {
  const auto type =
      ir::Type::fragment({.m = 16, .n = n, .accumulator = dtype}, ir::FragmentRole::accumulator, k.subgroup_width());
  return Variable({k.assembler(), k.assembler().add({Op::variable, type})});
}

void warpgroup_fence(const Builder& k) { emit(k.assembler(), Op::warpgroup_fence); }

void warpgroup_mma(const Variable& accumulator, const SharedMatrix& a, const SharedMatrix& b, const Value& accumulate) {
  start_product(accumulator, at(a.memory, a.index), a, b, accumulate);
}

void warpgroup_mma(const Variable& accumulator, const Value& a_fragment, const SharedMatrix& b,
                   const Value& accumulate) {
  start_product(accumulator, {a_fragment.id()}, {}, b, accumulate);
}

void warpgroup_commit(const Builder& k) { emit(k.assembler(), Op::warpgroup_commit); }

void warpgroup_wait(const Builder& k, int pending, const std::vector<Variable>& finished) {
  std::vector<Id> operands;
  for (const Variable& variable : finished) operands.push_back(variable.declaration().id());
  emit(k.assembler(), Op::warpgroup_wait, operands, {pending});
}

void release_registers(const Builder& k, int count) { emit(k.assembler(), Op::set_registers, {}, {count, 0}); }
void claim_registers(const Builder& k, int count) { emit(k.assembler(), Op::set_registers, {}, {count, 1}); }

void partial_barrier(const Builder& k, const Index& number, int invocations) {
  emit(k.assembler(), Op::partial_barrier, {word(k.assembler(), number)}, {invocations});
}

Index cluster_rank(const Builder& k) { return k.workgroup_index() % k.assembler().kernel().launch.cluster_size; }
void cluster_barrier(const Builder& k) { emit(k.assembler(), Op::cluster_barrier); }

Value cluster_load(const Buffer& shared, const Index& index, const Index& rank, int lanes) {
  ir::Assembler& out = assembler_of(shared);
  return {out, emit(out, Op::cluster_load, at(shared, index, {word(out, rank)}), {},
                    ir::Type::vector(shared.dtype(), lanes))};
}

void cluster_store(const Buffer& shared, const Index& index, const Index& rank, const Value& value) {
  ir::Assembler& out = assembler_of(shared);
  emit(out, Op::cluster_store, at(shared, index, {word(out, rank), value.in(out, shared.dtype()).id()}));
}

void cluster_store(const Buffer& shared, const Index& index, const Index& rank, const Value& value,
                   const Mbarrier& barrier) {
  ir::Assembler& out = assembler_of(shared);
  emit(out, Op::cluster_store,
       at(shared, index,
          {word(out, rank), value.in(out, shared.dtype()).id(), barrier.memory.declaration().id(),
           out.index(barrier.index)}));
}

void await_inputs(const Builder& k) { emit(k.assembler(), Op::await_inputs); }

}  // namespace treadle::experimental
