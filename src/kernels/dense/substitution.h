#pragma once

#include "kernels/dense/team.h"

namespace treadle::kernels::dense {

/// A lower triangular system that a team solves for one column, a row to a member.
struct Substitution {
  Index rows;
  /// Of an element below the diagonal; zero where `guard` fails.
  FunctionRef<Number(const Index& row, const Index& column, const Condition& guard)> coefficient;
  /// The member's unknown, from what is left of its right-hand side.
  FunctionRef<Number(const Number& rest)> finish;
};

/// Gives the member's unknown.
Number substitute(const Team& team, const NumberType& type, const Substitution& system, const Number& right_side);

/// x = a^-1 x, for `a` lower triangular and at most `capacity` high.
void substitute_in_place(Recipe& recipe, const Stack& a, const Stack& x, int capacity, bool has_unit_diagonal);

}  // namespace treadle::kernels::dense
