#include <utility>

#include "base/error.h"
#include "device/cpu/passes/extents.h"
#include "device/cpu/passes/passes.h"
#include "device/cpu/passes/runs.h"
#include "ir/passes/rewriter.h"
#include "ir/simd.h"

namespace treadle::device::cpu {
namespace {

using ir::Id;
using ir::Instruction;
using ir::no_id;
using ir::Op;
using kernel::Value;
using sym::Condition;

class LockstepRewriter : public ir::Rewriter {
 public:
  LockstepRewriter(const ir::Kernel& kernel, const ir::Capabilities& capabilities, Grid grid)
      : Rewriter(kernel, capabilities), extents_(kernel, grid), varies_{extents_}, finder_(grid, varies_) {}

 private:
  struct VariesAlongRow {
    const Extents& extents;
    bool operator()(const sym::Expr& expr) const { return extents.of(expr) == Extent::lane; }
  };

  /// The loop lets the assembler hoist what all workgroups have in common.
  void rewrite_body() override {
    const auto range = [&](WorkgroupRange part) {
      return out().add({Op::workgroup_index, {source().index_type}, {}, {static_cast<int64_t>(part)}});
    };
    const Value first(out(), range(WorkgroupRange::first));
    workgroup_ = (first + Value(out(), open_loop(range(WorkgroupRange::count)))).id();
    rewrite_block(source().body);
    out().close();
  }

  Id rewrite(Id id) override {
    switch (source()[id].op) {
      case Op::workgroup_index: return workgroup_;
      case Op::load:
      case Op::store: return extents_.of(id) == Extent::uniform ? copy(id) : rewrite_access(id);
      case Op::atomic: return rewrite_atomic(id);
      case Op::set: return extents_.is_partial(id) ? rewrite_partial_set(id) : copy(id);
      case Op::if_else: return diverges(id) ? rewrite_branch(id) : copy(id);
      case Op::loop: return diverges(id) ? rewrite_loop(id) : copy(id);
      case Op::repeat: return diverges(id) ? rewrite_repeat(id) : copy(id);
      case Op::dot:
      case Op::reduce_lanes:
        internal_check(active_.always(), "not every invocation reaches a SIMD operation");
        [[fallthrough]];
      default: return copy(id);
    }
  }

  bool diverges(Id owner) const { return extents_.of_control(owner) != Extent::uniform; }

  Id open_loop(Id count) {
    return out().open({Op::loop, {source().index_type}, {count}, {static_cast<int64_t>(ir::LoopHint::none)}});
  }

  /// A boolean as a condition, so that it can join guards.
  Condition as_condition(const Value& boolean, Extent extent) {
    const Instruction& origin = out()[boolean.id()];
    if (origin.op == Op::index || origin.op == Op::constant) return Condition(expr_of(origin));
    const sym::Expr symbol = sym::index_symbol(formatted("$active{}", symbol_count_++), 2);
    out().add({.op = Op::bind, .operands = {cast(boolean, source().index_type).id()}, .expr = symbol});
    extents_.declare(symbol, extent);
    return symbol > 0;
  }

  Value truth_of(const Condition& condition) { return {out(), out().condition(condition)}; }

  Value greatest(const Value& value) { return reduce_lanes(value, Op::max, source().launch.workgroup_size); }

  Value holds_anywhere(const Condition& condition) {
    const auto range = finder_.range_of(condition);
    return greatest(truth_of(range ? range->guard && range->begin < range->end : condition));
  }

  void rewrite_where(const Condition& condition, const ir::Block& block) {
    const Condition outer = std::exchange(active_, active_ && condition);
    rewrite_block(block);
    active_ = outer;
  }

  Id rewrite_access(Id id) {
    Instruction access = translated(id);
    const Condition guard = active_ && Condition(expr_of(out()[access.operands[2]]));
    const auto line = finder_.line_of(expr_of(out()[access.operands[1]]));
    const auto range = line && extents_.of(id) == Extent::lane ? finder_.range_of(guard) : std::nullopt;
    access.operands[2] = out().condition(range ? range->guard : guard);
    if (range) {
      access.operands[1] = out().index(line->base);
      for (const sym::Expr& part : {line->stride, range->begin, range->end})
        access.operands.push_back(out().index(part));
    }
    return out().add(std::move(access));
  }

  Id rewrite_atomic(Id id) {
    Instruction atomic = translated(id);
    atomic.operands.insert(atomic.operands.begin() + 2, out().condition(active_));
    return out().add(std::move(atomic));
  }

  Id rewrite_partial_set(Id id) {
    const kernel::Variable variable(operand(id, 0));
    variable.set(select(truth_of(active_), operand(id, 1), variable.get()));
    return no_id;
  }

  Id rewrite_branch(Id id) {
    const Condition taken = as_condition(operand(id, 0), extents_.of_control(id));
    for (const size_t side : {0, 1}) {
      const ir::Block& block = source()[id].blocks[side];
      const Condition condition = side == 0 ? taken : !taken;
      if (block.empty()) continue;
      builder().when(holds_anywhere(active_ && condition), [&] { rewrite_where(condition, block); });
    }
    return no_id;
  }

  Id rewrite_loop(Id id) {
    const Value count = operand(id, 0);
    const Value counter(out(), open_loop(greatest(select(truth_of(active_), count, 0)).id()));
    map(id, counter.id());
    // Compared as values, since the counter's symbol is known to stay below the count.
    rewrite_where(as_condition(counter < count, extents_.of_control(id)), source()[id].blocks[0]);
    out().close();
    return counter.id();
  }

  Id rewrite_repeat(Id id) {
    const Condition outer = active_;
    const kernel::Variable running = builder().variable(builder().value(DType::boolean, 1));
    const auto follow_running = [&] { active_ = outer && as_condition(running.get(), extents_.of_control(id)); };
    out().open({Op::repeat});
    follow_running();
    for (const Id inner : source()[id].blocks[0]) {
      if (source()[inner].op != Op::break_if) {
        map(inner, rewrite(inner));
        continue;
      }
      running.set(running.get() & ~operand(inner, 0));
      follow_running();
      out().add({.op = Op::break_if, .operands = {(~holds_anywhere(active_)).id()}});
    }
    out().close();
    active_ = outer;
    return no_id;
  }

  Extents extents_;
  VariesAlongRow varies_;
  RunFinder finder_;
  /// Holds in the lanes that would have come this way.
  Condition active_ = true;
  Id workgroup_ = no_id;
  int symbol_count_ = 0;
};

}  // namespace

ir::Kernel run_in_lockstep(const ir::Kernel& kernel, const ir::Capabilities& capabilities, Grid grid) {
  return LockstepRewriter(kernel, capabilities, grid).run();
}

}  // namespace treadle::device::cpu
