#include "device/cpu/passes/extents.h"

#include <algorithm>
#include <utility>

#include "device/cpu/passes/passes.h"
#include "symbolic/analysis.h"
#include "symbolic/terms.h"

namespace treadle::device::cpu {
namespace {

constexpr int no_scope = -1;
constexpr int root_scope = 0;

}  // namespace

using ir::Id;
using ir::Op;

Extents::Extents(const ir::Kernel& kernel, Grid grid)
    : kernel_(kernel),
      grid_(grid),
      extents_(kernel.instructions.size(), Extent::uniform),
      scopes_{{no_scope, ir::no_id}},
      scope_of_(kernel.instructions.size(), no_scope) {
  survey(kernel.body, root_scope);
  // Variables carry extents back around loops.
  while (std::exchange(changed_, false)) {
    walk(kernel, kernel.body, [&](Id id) {
      raise(id, infer(id));
      if (kernel[id].op == Op::set) raise(kernel[id].operands[0], of(id));
      if (kernel[id].op == Op::bind) declare(kernel[id].expr, of(id));
    });
  }
}

void Extents::survey(const ir::Block& block, int scope) {
  for (const Id id : block) {
    const ir::Instruction& instruction = kernel_[id];
    scope_of_[id] = scope;
    if (instruction.op == Op::break_if) breaks_[scopes_[scope].owner].push_back(id);
    if (instruction.op == Op::get || instruction.op == Op::set) {
      int& home = scope_of_[instruction.operands[0]];
      if (home == no_scope && instruction.op == Op::set) home = scope;
      if (!encloses(home, scope)) home = root_scope;
    }
    for (const ir::Block& nested : instruction.blocks) {
      scopes_.push_back({scope, id});
      survey(nested, static_cast<int>(scopes_.size()) - 1);
    }
  }
}

bool Extents::encloses(int outer, int inner) const {
  while (inner != no_scope && inner != outer) inner = scopes_[inner].parent;
  return inner != no_scope;
}

Extent Extents::of(const sym::Expr& expr) const {
  Extent extent = Extent::uniform;
  for (const sym::Term& term : terms_of(expr)) {
    if (term.atom->kind != sym::Kind::symbol) {
      for (const sym::Expr& operand : term.atom->operands) extent = std::max(extent, of(operand));
    } else if (const auto found = symbols_.find(term.atom->name); found != symbols_.end()) {
      extent = std::max(extent, found->second);
    }
  }
  return extent;
}

Extent Extents::of_control(Id owner) const {
  if (kernel_[owner].op != Op::repeat) return of(kernel_[owner].operands[0]);
  Extent extent = Extent::uniform;
  if (const auto found = breaks_.find(owner); found != breaks_.end()) {
    for (const Id exit : found->second) extent = std::max(extent, of(exit));
  }
  return extent;
}

Extent Extents::of_path(int outer, int inner) const {
  Extent extent = Extent::uniform;
  for (; inner != outer; inner = scopes_[inner].parent) extent = std::max(extent, of_control(scopes_[inner].owner));
  return extent;
}

bool Extents::is_partial(Id set) const {
  return of_path(scope_of_[kernel_[set].operands[0]], scope_of_[set]) != Extent::uniform;
}

void Extents::declare(const sym::Expr& symbol, Extent extent) {
  if (!symbol.constant()) symbols_[name_of(symbol)] = extent;
}

Extent Extents::infer(Id id) const {
  const ir::Instruction& instruction = kernel_[id];
  Extent extent = Extent::uniform;
  for (const Id operand : instruction.operands) extent = std::max(extent, of(operand));
  switch (instruction.op) {
    case Op::local_index: return instruction.attribute<Coordinate>(0) == Coordinate::row ? Extent::row : Extent::lane;
    case Op::index: return of(instruction.expr);
    case Op::loop: return Extent::uniform;
    case Op::atomic:
    case Op::dot: return Extent::lane;
    case Op::reduce_lanes:
      return instruction.attribute(1) == grid_.rows * grid_.columns ? Extent::uniform : Extent::row;
    case Op::set: return is_partial(id) ? std::max(extent, of_path(root_scope, scope_of_[id])) : extent;
    case Op::load:
    case Op::store:
      if (is_run(instruction)) return Extent::lane;
      // No block runs without a lane in it, so a uniform access needs no guard.
      return extent == Extent::uniform ? extent : std::max(extent, of_path(root_scope, scope_of_[id]));
    default: return extent;
  }
}

void Extents::raise(Id id, Extent extent) {
  changed_ |= extent > extents_[id];
  extents_[id] = std::max(extents_[id], extent);
}

}  // namespace treadle::device::cpu
