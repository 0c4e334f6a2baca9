#pragma once

#include <optional>

#include "device/cpu/code.h"
#include "symbolic/analysis.h"
#include "treadle/function_ref.h"

namespace treadle::device::cpu {

sym::Expr row_symbol(Grid grid);
sym::Expr column_symbol(Grid grid);

/// base + column * stride
struct Line {
  sym::Expr base;
  sym::Expr stride;
};

/// The columns from `begin` to `end - 1`, in the rows where `guard` holds.
struct ColumnRange {
  sym::Condition guard = true;
  sym::Expr begin;
  sym::Expr end;
};

/// Takes the column out of indices and guards, so that what is left is computed once a row.
class RunFinder {
 public:
  /// `varies` says whether an expression may differ along a row.
  RunFinder(Grid grid, FunctionRef<bool(const sym::Expr&)> varies)
      : columns_(grid.columns), column_(column_symbol(grid)), varies_(varies) {}

  std::optional<Line> line_of(const sym::Expr& index) const;
  std::optional<ColumnRange> range_of(const sym::Condition& condition) const;

 private:
  bool narrow(ColumnRange& range, const sym::Expr& condition) const;

  int columns_;
  sym::Expr column_;
  FunctionRef<bool(const sym::Expr&)> varies_;
};

}  // namespace treadle::device::cpu
