#include "ir/assembler.h"

#include "base/error.h"

namespace treadle::ir {

Assembler::Assembler(std::string name, LaunchShape launch, DType index_type, const Capabilities& capabilities)
    : capabilities_(&capabilities),
      kernel_{.name = std::move(name), .launch = std::move(launch), .index_type = index_type},
      scopes_(1) {}

std::optional<Scalar> Assembler::constant_value(Id id) const {
  return kernel_[id].op == Op::constant ? std::optional(kernel_[id].constant()) : std::nullopt;
}

Id Assembler::constant(Scalar value) {
  return add({.op = Op::constant, .type = {value.dtype}, .attributes = {static_cast<int64_t>(value.bits)}});
}

Id Assembler::add(Instruction instruction) {
  if (is_declaration(instruction.op)) return place(std::move(instruction), 0);
  if (const auto simpler = fold(*this, instruction)) return *simpler;
  if (is_pure(instruction.op) || is_repeatable_load(instruction)) return share_or_place(std::move(instruction));

  if (instruction.op == Op::get) {
    const auto [known, is_new] = variable_values_.try_emplace(instruction.operands[0]);
    if (is_new) known->second = place(std::move(instruction), current_depth());
    return known->second;
  }
  for (const Id operand : instruction.operands) variable_values_.erase(operand);
  if (instruction.op == Op::set) variable_values_[instruction.operands[0]] = instruction.operands[1];
  return place(std::move(instruction), current_depth());
}

sym::Expr Assembler::bind(Id value, const sym::Expr& size) {
  if (const auto known = constant_value(value)) return known->to_integer();
  sym::Expr symbol = sym::index_symbol(formatted("${}", symbol_count_++), size);
  if (!symbol.constant()) add({.op = Op::bind, .operands = {value}, .expr = symbol});
  return symbol;
}

Id Assembler::open(Instruction instruction) {
  if (instruction.op != Op::if_else) variable_values_.clear();
  const auto id = static_cast<Id>(kernel_.instructions.size());
  instruction.blocks.clear();
  kernel_.instructions.push_back(std::move(instruction));
  scopes_.push_back({id, ++scope_count_, {}});
  places_.push_back({current_depth(), scope_count_});
  return id;
}

void Assembler::next_block() {
  Scope& scope = scopes_.back();
  kernel_.instructions[scope.owner].blocks.push_back(std::exchange(scope.block, {}));
  scope.serial = ++scope_count_;
  variable_values_.clear();
}

void Assembler::close() {
  next_block();
  const Id owner = scopes_.back().owner;
  scopes_.pop_back();
  // It joins its parent only now, behind whatever was hoisted out of it.
  scopes_.back().block.push_back(owner);
}

bool Assembler::is_visible(Id id) const {
  const Place& at = places_[id];
  return at.depth <= current_depth() && scopes_[at.depth].serial == at.scope_serial;
}

Kernel Assembler::finish() {
  internal_check(scopes_.size() == 1, "a block is still open");
  kernel_.body = std::move(scopes_[0].block);
  return std::move(kernel_);
}

Id Assembler::place(Instruction instruction, int depth) {
  const auto id = static_cast<Id>(kernel_.instructions.size());
  (is_declaration(instruction.op) ? kernel_.declarations : scopes_[depth].block).push_back(id);
  places_.push_back({depth, scopes_[depth].serial});
  kernel_.instructions.push_back(std::move(instruction));
  return id;
}

Id Assembler::share_or_place(Instruction instruction) {
  const auto [entry, is_new] = numbered_.try_emplace(digest_of(instruction));
  if (is_new || !is_visible(entry->second)) {
    const int depth = hoisted_depth(instruction);
    entry->second = place(std::move(instruction), depth);
  }
  return entry->second;
}

int Assembler::hoisted_depth(const Instruction& instruction) const {
  if (instruction.op == Op::index || instruction.op == Op::load) return current_depth();
  if (instruction.operands.empty()) return 0;
  int needed = 0;
  for (const Id operand : instruction.operands) needed = std::max(needed, depth_of(operand));
  int depth = current_depth();
  for (int level = depth; level > needed; --level) {
    const Instruction& owner = kernel_[scopes_[level].owner];
    if (owner.op == Op::loop && owner.attribute<LoopHint>(0) == LoopHint::isolated) break;
    if (owner.op != Op::if_else) depth = level - 1;
  }
  return depth;
}

bool Assembler::is_repeatable_load(const Instruction& instruction) const {
  if (instruction.op != Op::load || instruction.attribute<MemoryOrder>(0) != MemoryOrder::plain) return false;
  const Instruction& memory = kernel_[instruction.operands[0]];
  return memory.op == Op::global && !memory.attribute<bool>(1);
}

}  // namespace treadle::ir
