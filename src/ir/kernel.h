#pragma once

#include <string>
#include <vector>

#include "base/hash.h"
#include "base/scalar.h"
#include "ir/op.h"
#include "ir/type.h"
#include "treadle/function_ref.h"
#include "treadle/kernel/hopper.h"

namespace treadle::ir {

using experimental::TensorMapLayout;
using kernel::Atomic;
using kernel::LoopHint;
using kernel::MemoryOrder;

constexpr Id no_id = -1;

using Block = std::vector<Id>;

/// A value is named by the id of the instruction that makes it, and is visible until that instruction's block ends.
struct Instruction {
  Op op;
  Type type = Type::none();
  std::vector<Id> operands;
  std::vector<int64_t> attributes;
  sym::Expr expr;
  std::vector<Block> blocks;
  std::string name;  ///< Of a scalar argument. It may be a user's text: never put it in generated source.

  template <class T = int64_t>
  T attribute(size_t position) const {
    return static_cast<T>(attributes.at(position));
  }
  Scalar constant() const { return {type.dtype, attribute<uint64_t>(0)}; }
};

struct LaunchShape {
  sym::Expr workgroups = 1;
  int workgroup_size = 1;
  int cluster_size = 1;
  int resident_workgroups = 0;  ///< If not 0: leave registers for this many workgroups on a compute unit.
  bool cooperative = false;     ///< See `Capabilities::forward_progress`.
};

struct Kernel {
  std::string name;  ///< An identifier.
  LaunchShape launch;
  DType index_type = DType::i32;

  std::vector<Instruction> instructions;  ///< By id. Only those reached from `declarations` and `body` count.
  Block declarations;
  Block body;
  std::vector<TensorMapLayout> tensor_maps;

  const Instruction& operator[](Id id) const { return instructions[id]; }

  /// The declarations of one kind, in order. Passes keep every global, scalar and tensor map, and their order.
  std::vector<Id> declared(Op op) const;
};

/// What generated code calls the kernel, in the languages that leave it the choice.
std::string entry_name(std::string_view kernel_name);

/// Visits a block's instructions in order, each before those nested in it.
void walk(const Kernel& kernel, const Block& block, FunctionRef<void(Id)> visit);

/// The shared memory that the kernel declares, laid out in order with each array aligned.
int64_t shared_bytes(const Kernel& kernel);

/// Covers everything but an instruction's blocks.
Digest digest_of(const Instruction& instruction);
Digest digest_of(const Kernel& kernel);

std::string to_string(const Kernel& kernel);

/// Throws `InvalidArgument`, naming the instruction, unless the kernel is well typed and well scoped.
void verify(const Kernel& kernel);

}  // namespace treadle::ir
