#pragma once

#include <string>

#include "base/dtype.h"
#include "treadle/kernel/matrix.h"

namespace treadle::ir {

using kernel::FragmentRole;

/// A scalar, a short vector, or a matrix fragment.
struct Type {
  DType dtype = DType::boolean;
  int16_t lanes = 1;  ///< 0 for an instruction with no value. For a fragment, the elements that a lane holds.
  FragmentRole role = FragmentRole::none;
  int16_t rows = 0;
  int16_t columns = 0;

  static Type none() { return {.lanes = 0}; }
  static Type vector(DType dtype, int lanes) { return {dtype, static_cast<int16_t>(lanes)}; }
  static Type fragment(const kernel::MatrixShape& shape, FragmentRole role, int subgroup_width);

  bool is_none() const { return lanes == 0; }
  bool is_fragment() const { return role != FragmentRole::none; }
  bool is_scalar() const { return lanes == 1 && !is_fragment(); }

  bool operator==(const Type&) const = default;
};

std::string to_string(const Type& type);

struct FragmentPosition {
  sym::Expr row;
  sym::Expr column;
};

/// Where `element` of `lane`'s part lies in the matrix, on devices with `known_fragment_layout`.
FragmentPosition fragment_position(const Type& fragment, const sym::Expr& lane, int element);

}  // namespace treadle::ir
