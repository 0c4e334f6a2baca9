#pragma once

#include <set>

#include "codegen/wgsl/wgsl.h"

namespace treadle::codegen::wgsl {

/// Whether the instruction must be reached by the whole workgroup. A browser has no barrier for a subgroup alone.
bool is_workgroup_barrier(ir::Op op, Dialect dialect);

/// The branches, loops and `break_if`s that steer a barrier, but whose operand a browser cannot prove to be the same
/// across the workgroup. The IR promises that it is, so it is passed through `workgroupUniformLoad`.
///
/// Throws `Unsupported` for a subgroup barrier that some subgroups may skip.
std::set<ir::Id> find_unproven_controls(const ir::Kernel& kernel, const Target& target);

}  // namespace treadle::codegen::wgsl
