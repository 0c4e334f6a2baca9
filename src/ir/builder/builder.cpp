#include "treadle/kernel/builder.h"

#include "base/error.h"
#include "ir/assembler.h"

namespace treadle::kernel {
namespace {

using ir::Op;
using ir::Type;

constexpr Type no_value{.lanes = 0};

Value atomic_update(const Buffer& buffer, Atomic operation, const Index& index, std::initializer_list<Value> values) {
  ir::Assembler& out = *buffer.declaration().assembler();
  const DType dtype = buffer.dtype();
  const bool adds_floats = dtype == DType::f32 && operation == Atomic::add && out.capabilities().float_atomics;
  require<Unsupported>(dtype == DType::i32 || dtype == DType::u32 || adds_floats,
                       "this device has no such atomic on {}; use 32-bit integers", dtype);
  ir::Instruction update{
      Op::atomic, {dtype}, {buffer.declaration().id(), out.index(index)}, {static_cast<int64_t>(operation)}};
  for (const Value& value : values) update.operands.push_back(value.in(out, dtype).id());
  return {out, out.add(std::move(update))};
}

}  // namespace

Value Buffer::load(const Index& index, const Condition& guard, MemoryOrder order) const {
  return load_vector(index, 1, guard, order);
}

Value Buffer::load_vector(const Index& index, int lanes, const Condition& guard, MemoryOrder order) const {
  ir::Assembler& out = *declaration_.assembler();
  return {out, out.add({Op::load,
                        Type::vector(dtype(), lanes),
                        {declaration_.id(), out.index(index), out.condition(guard)},
                        {static_cast<int64_t>(order)}})};
}

void Buffer::store(const Index& index, const Value& value, const Condition& guard, MemoryOrder order) const {
  ir::Assembler& out = *declaration_.assembler();
  out.add({Op::store,
           no_value,
           {declaration_.id(), out.index(index), out.condition(guard), value.in(out, dtype()).id()},
           {static_cast<int64_t>(order)}});
}

Value Buffer::atomic(Atomic operation, const Index& index, const Value& value) const {
  require(operation != Atomic::compare_exchange, "compare_exchange takes an expected value; call it by name");
  return atomic_update(*this, operation, index, {value});
}

Value Buffer::compare_exchange(const Index& index, const Value& expected, const Value& value) const {
  return atomic_update(*this, Atomic::compare_exchange, index, {value, expected});
}

Value Variable::get() const {
  ir::Assembler& out = *declaration_.assembler();
  return {out, out.add({Op::get, out[declaration_.id()].type, {declaration_.id()}})};
}

void Variable::set(const Value& value) const {
  ir::Assembler& out = *declaration_.assembler();
  out.add({Op::set, no_value, {declaration_.id(), value.in(out, declaration_.dtype()).id()}});
}

int Builder::workgroup_size() const { return assembler_->kernel().launch.workgroup_size; }
int Builder::subgroup_width() const { return assembler_->capabilities().subgroup_width; }

Index Builder::workgroup_index() const { return sym::index_symbol("$group", assembler_->kernel().launch.workgroups); }
Index Builder::local_index() const { return sym::index_symbol("$local", workgroup_size()); }

Buffer Builder::global(int slot, DType dtype, const Index& length) const {
  ir::Assembler& out = *assembler_;
  for (const ir::Id id : out.kernel().declarations) {
    if (out[id].op != Op::global || out[id].attribute(0) != slot) continue;
    require(out[id].type.dtype == dtype, "buffer {} is used as both {} and {}", slot, out[id].type.dtype, dtype);
    return Buffer({out, id});
  }
  return Buffer({out, out.add({.op = Op::global, .type = {dtype}, .attributes = {slot, 1}, .expr = length})});
}

Value Builder::scalar(std::string_view name, DType dtype) const {
  require(dtype == compute_type(dtype) && dtype != DType::boolean, "the scalar '{}' must have 32 or 64 bits, got {}",
          name, dtype);
  for (const ir::Id id : assembler_->kernel().declared(Op::scalar)) {
    if ((*assembler_)[id].name == name && (*assembler_)[id].type.dtype == dtype) return {*assembler_, id};
  }
  return {*assembler_, assembler_->add({.op = Op::scalar, .type = {dtype}, .name = std::string(name)})};
}

Buffer Builder::shared(DType dtype, const Index& length, int alignment) const {
  return Buffer(
      {*assembler_,
       assembler_->add({.op = Op::shared, .type = {dtype}, .attributes = {std::max(alignment, 16)}, .expr = length})});
}

Buffer Builder::local(DType dtype, const Index& length) const {
  return Buffer({*assembler_, assembler_->add({.op = Op::local, .type = {dtype}, .expr = length})});
}

Variable Builder::variable(const Value& initial) const {
  const Value traced = value(initial.dtype(), initial);
  Variable variable({*assembler_, assembler_->add({Op::variable, (*assembler_)[traced.id()].type})});
  variable.set(traced);
  return variable;
}

Index Builder::index(const Value& integer, const Index& size) const {
  return assembler_->bind(value(assembler_->kernel().index_type, integer).id(), size);
}

Condition Builder::condition(const Value& boolean) const { return index(value(DType::boolean, boolean), 2) > 0; }

void Builder::when(const Value& condition, FunctionRef<void()> then) const {
  when(condition, then, [] {});
}

void Builder::when(const Value& condition, FunctionRef<void()> then, FunctionRef<void()> otherwise) const {
  const ir::Id test = value(DType::boolean, condition).id();
  if (const auto known = assembler_->constant_value(test)) return known->bits != 0 ? then() : otherwise();
  assembler_->open({Op::if_else, no_value, {test}});
  then();
  assembler_->next_block();
  otherwise();
  assembler_->close();
}

void Builder::loop(const Index& count, FunctionRef<void(const Index&)> body, LoopHint hint) const {
  if ((count > 0).never()) return;
  if (count == 1) return body(0);
  ir::Assembler& out = *assembler_;
  const ir::Id counter =
      out.open({Op::loop, {out.kernel().index_type}, {out.index(count)}, {static_cast<int64_t>(hint)}});
  body(out.bind(counter, count));
  out.close();
}

void Builder::do_while(FunctionRef<Value()> body) const {
  assembler_->open({Op::repeat});
  assembler_->add({Op::break_if, no_value, {(~value(DType::boolean, body())).id()}});
  assembler_->close();
}

void Builder::barrier() const { assembler_->add({Op::barrier}); }
void Builder::subgroup_barrier() const { assembler_->add({Op::subgroup_barrier}); }

void Builder::copy_async(const Buffer& shared, const Index& to, const Buffer& global, const Index& from, int elements,
                         const Condition& guard) const {
  ir::Assembler& out = *assembler_;
  if (!out.capabilities().async_copy) return shared.store(to, global.load_vector(from, elements, guard));
  out.add({Op::copy_async,
           no_value,
           {shared.declaration().id(), out.index(to), global.declaration().id(), out.index(from), out.condition(guard)},
           {elements}});
}

void Builder::copy_commit() const {
  if (assembler_->capabilities().async_copy) assembler_->add({Op::copy_commit});
}

void Builder::copy_wait(int pending) const {
  if (assembler_->capabilities().async_copy) assembler_->add({.op = Op::copy_wait, .attributes = {pending}});
}

}  // namespace treadle::kernel
