#pragma once

#include "kernels/dense/dense.h"
#include "kernels/dense/team.h"

// The kernels of Gaussian elimination with partial pivoting. Of equally large pivots the first is taken, as in LAPACK.
namespace treadle::kernels::dense {

/// Factors whole matrices, a team for each. No side is longer than `width`.
Teams small_lu_teams(const LuProblem& problem, int width);
void eliminate_small(Recipe& recipe, const LuProblem& problem, int width);

/// Columns to factor in place, whose rows trade places only within them.
struct LuStrip {
  Stack a;
  Index steps;
  FunctionRef<void(const Builder&, const Index& matrix, const Index& step, const Value& pivot, const Condition& guard)>
      record_pivot;
};

/// One workgroup goes through memory for each column. The strip should lie by columns.
void eliminate_in_memory(Recipe& recipe, const LuStrip& strip, int team_size);

/// Each invocation of a cluster keeps a row in registers. The strip lies by rows, and has at most `width` columns.
void eliminate_in_cluster(Recipe& recipe, const LuStrip& strip, int width, int members, int workgroup_size);

}  // namespace treadle::kernels::dense
