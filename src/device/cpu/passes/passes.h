#pragma once

#include "device/cpu/code.h"
#include "ir/capabilities.h"
#include "ir/kernel.h"

// The passes that prepare a simplified kernel for SIMD loops, in the order that they run.
namespace treadle::device::cpu {

/// The attribute that these passes give `local_index`.
enum class Coordinate : uint8_t { row, column };

/// The attribute that they give `workgroup_index`: a thread runs a range of workgroups at a time.
enum class WorkgroupRange : uint8_t { first, count };

/// Cuts the workgroup into the rows along which most of its accesses are evenly spaced.
Grid choose_grid(const ir::Kernel& kernel);

/// Leaves only scalars, and no private arrays. Rows and columns replace the local index.
ir::Kernel flatten(const ir::Kernel& kernel, const ir::Capabilities& capabilities, Grid grid);

/// Makes all lanes take one path, with guards where they would have parted, inside a loop over workgroups.
///
/// A load or store that is evenly spaced along each row becomes a run: its index is that of column 0, and three more
/// operands give the stride, the first column and the end column. An atomic gains a guard after its index.
ir::Kernel run_in_lockstep(const ir::Kernel& kernel, const ir::Capabilities& capabilities, Grid grid);

inline bool is_run(const ir::Instruction& access) {
  return (access.op == ir::Op::load || access.op == ir::Op::store) && access.operands.size() > 4;
}

/// The value of an `index` or a `constant`, which is what addresses and guards are until indices are lowered.
inline sym::Expr expr_of(const ir::Instruction& index) {
  return index.op == ir::Op::constant ? sym::Expr(index.constant().to_integer()) : index.expr;
}

}  // namespace treadle::device::cpu
