#pragma once

#include "codegen/ptx/emitter.h"

namespace treadle::ptx {

/// The kernel's one array of dynamic shared memory, in which its shared declarations lie.
constexpr std::string_view shared_array = "shared_memory";

/// A register and a constant number of bytes, which costs an access nothing.
struct Address {
  std::string base;
  int64_t offset = 0;

  Address operator+(int64_t bytes) const { return {base, offset + bytes}; }
};

/// The operand: "[base+offset]".
std::string to_string(const Address& address);

/// An index as a value, or `no_id`, plus a constant.
struct SplitIndex {
  Id varying;
  int64_t constant;
};

SplitIndex split_index(const Emitter& out, Id index);

/// The low 32 bits of an index, which are enough for shared memory.
std::string narrow_index(Emitter& out, Id index);

/// Where a shared declaration starts in `shared_array`.
int64_t shared_offset(const ir::Kernel& kernel, Id memory);

/// The address of an element, in the state space of its memory.
Address address_of(Emitter& out, Id memory, Id index);

/// The same place in the shared memory of another workgroup of the cluster.
Address in_workgroup(Emitter& out, const Address& shared, Id rank);

}  // namespace treadle::ptx
