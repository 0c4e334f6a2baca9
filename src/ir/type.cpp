#include "ir/type.h"

#include "base/error.h"

namespace treadle::ir {

Type Type::fragment(const kernel::MatrixShape& shape, FragmentRole role, int subgroup_width) {
  require<Unsupported>(subgroup_width > 0, "matrix fragments need subgroups, which this device lacks");
  const auto rows = static_cast<int16_t>(role == FragmentRole::b ? shape.k : shape.m);
  const auto columns = static_cast<int16_t>(role == FragmentRole::a ? shape.k : shape.n);
  return {role == FragmentRole::accumulator ? shape.accumulator : shape.input,
          static_cast<int16_t>(rows * columns / subgroup_width), role, rows, columns};
}

std::string to_string(const Type& type) {
  const std::string_view element = short_name(type.dtype);
  if (type.is_fragment()) {
    const char role = type.role == FragmentRole::a ? 'a' : type.role == FragmentRole::b ? 'b' : 'c';
    return formatted("{}<{}x{}x{}>", role, type.rows, type.columns, element);
  }
  return type.lanes > 1 ? formatted("{}x{}", element, type.lanes) : std::string(element);
}

FragmentPosition fragment_position(const Type& fragment, const sym::Expr& lane, int element) {
  // A fragment is made of blocks of 8 lines. Four lanes share a line, each with a short run of it.
  const int run = fragment.role == FragmentRole::accumulator ? 2 : std::max(1, 32 / bit_width(fragment.dtype));
  const int block = element / run;
  const sym::Expr along = lane % 4 * run + element % run;
  if (fragment.role == FragmentRole::b) {
    const int blocks_down = fragment.rows / (4 * run);
    return {along + block % blocks_down * 4 * run, lane / 4 + block / blocks_down * 8};
  }
  const int blocks_down = fragment.rows / 8;
  return {lane / 4 + block % blocks_down * 8, along + block / blocks_down * 4 * run};
}

}  // namespace treadle::ir
