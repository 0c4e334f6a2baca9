#pragma once

#include <optional>
#include <unordered_map>

#include "ir/capabilities.h"
#include "ir/kernel.h"
#include "symbolic/analysis.h"

namespace treadle::ir {

/// Puts a kernel together, for tracing and for every pass. As instructions arrive it folds them, shares equal ones,
/// forwards variables, and hoists them out of the loops that they do not depend on.
class Assembler {
 public:
  /// `capabilities` must outlive the assembler.
  Assembler(std::string name, LaunchShape launch, DType index_type, const Capabilities& capabilities);

  const Capabilities& capabilities() const { return *capabilities_; }
  Kernel& kernel() { return kernel_; }
  /// The reference lasts until the next instruction is added.
  const Instruction& operator[](Id id) const { return kernel_[id]; }
  std::optional<Scalar> constant_value(Id id) const;

  /// The instruction's value, which may be an earlier one's; `no_id` if it has none.
  Id add(Instruction instruction);
  Id constant(Scalar value);
  Id index(const sym::Expr& expr) { return add({.op = Op::index, .type = {kernel_.index_type}, .expr = expr}); }
  Id condition(const sym::Condition& condition) {
    return add({.op = Op::index, .type = {DType::boolean}, .expr = condition.indicator()});
  }

  /// A new symbol that stands for the integer `value`, which is below `size`.
  sym::Expr bind(Id value, const sym::Expr& size);

  /// Starts the first block of an instruction that has blocks.
  Id open(Instruction instruction);
  void next_block();
  void close();

  /// How many blocks enclose the place where `id` was put.
  int depth_of(Id id) const { return places_[id].depth; }
  bool is_visible(Id id) const;

  Kernel finish();

 private:
  struct Scope {
    Id owner = no_id;
    int serial = 0;
    Block block;
  };
  struct Place {
    int depth = 0;
    int scope_serial = 0;
  };

  Id place(Instruction instruction, int depth);
  Id share_or_place(Instruction instruction);
  int hoisted_depth(const Instruction& instruction) const;
  bool is_repeatable_load(const Instruction& instruction) const;
  int current_depth() const { return static_cast<int>(scopes_.size()) - 1; }

  const Capabilities* capabilities_;
  Kernel kernel_;
  std::vector<Scope> scopes_;
  std::vector<Place> places_;
  int scope_count_ = 0;
  int symbol_count_ = 0;
  std::unordered_map<Digest, Id> numbered_;
  std::unordered_map<Id, Id> variable_values_;
};

/// A simpler value that equals `instruction`, if one is known.
std::optional<Id> fold(Assembler& out, const Instruction& instruction);

}  // namespace treadle::ir
