#include "device/cpu/passes/runs.h"

#include <algorithm>

#include "symbolic/terms.h"

namespace treadle::device::cpu {

using sym::Expr;
using sym::Kind;

Expr row_symbol(Grid grid) { return sym::index_symbol("$row", grid.rows); }
Expr column_symbol(Grid grid) { return sym::index_symbol("$column", grid.columns); }

std::optional<Line> RunFinder::line_of(const Expr& index) const {
  Line line{.base = index};
  for (const sym::Term& term : terms_of(index)) {
    if (!varies_(to_expr(term))) continue;
    std::vector<Expr> factors = factors_of(term);
    const auto column = std::ranges::find(factors, column_);
    if (column == factors.end()) return std::nullopt;
    *column = term.coefficient;
    Expr stride = 1;
    for (const Expr& factor : factors) stride *= factor;
    if (varies_(stride)) return std::nullopt;
    line = {line.base - to_expr(term), line.stride + stride};
  }
  return line;
}

std::optional<ColumnRange> RunFinder::range_of(const sym::Condition& condition) const {
  ColumnRange range{.end = columns_};
  return narrow(range, condition.indicator()) ? std::optional(range) : std::nullopt;
}

bool RunFinder::narrow(ColumnRange& range, const Expr& condition) const {
  if (!varies_(condition)) {
    range.guard = range.guard && sym::Condition(condition);
    return true;
  }
  const sym::Atom* atom = lone_atom(condition);
  if (atom == nullptr) return false;
  if (atom->kind == Kind::all)
    return std::ranges::all_of(atom->operands, [&](const Expr& part) { return narrow(range, part); });
  if (atom->kind != Kind::negative && atom->kind != Kind::zero) return false;

  const auto line = line_of(atom->operands[0]);
  // A far-off bound may not fit the index type, though the comparison with it does.
  if (!line || !line->stride.constant() || std::abs(offset_of(line->base)) >= 1 << 30) return false;
  const auto keep_negative = [&](const Expr& base, int64_t stride) {
    if (stride > 0) range.end = min(range.end, ceil_div(-base, stride));
    if (stride < 0) range.begin = max(range.begin, base / -stride + 1);
  };
  const int64_t stride = offset_of(line->stride);
  if (atom->kind == Kind::negative) {
    keep_negative(line->base, stride);
  } else {
    keep_negative(line->base - 1, stride);
    keep_negative(-line->base - 1, -stride);
  }
  return true;
}

}  // namespace treadle::device::cpu
