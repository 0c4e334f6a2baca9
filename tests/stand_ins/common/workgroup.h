#pragma once

#include "stand_ins/include/invocation.h"

namespace stand_in {

struct Grid {
  unsigned workgroups;
  unsigned workgroup_size;
  unsigned subgroup_width;
};

/// Runs each invocation on a stack of its own. A subgroup goes all the way to the next barrier before another starts,
/// so a missing barrier gives a wrong result.
void run_grid(Entry* entry, void** arguments, const Grid& grid);

}  // namespace stand_in
