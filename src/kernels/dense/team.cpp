#include "kernels/dense/team.h"

#include <algorithm>

#include "base/math.h"

namespace treadle::kernels::dense {
namespace {

/// What is left for the teams, once reductions that go through shared memory have theirs.
int64_t shared_room(const Capabilities& capabilities) {
  return capabilities.max_shared_bytes - (capabilities.float64 ? 12 << 10 : 6 << 10);
}

int column_stride(int rows, int columns) { return columns == 1 ? rows : rows | 1; }

}  // namespace

void Team::for_each(const Index& count, FunctionRef<void(const Index&)> body) const {
  k.loop(ceil_div(count, size), [&](const Index& turn) {
    const Index item = turn * size + rank;
    k.when(item < count, [&] { body(item); });
  });
}

void Team::for_each(const Matrix& matrix, FunctionRef<void(const Index&, const Index&)> body) const {
  for_each(matrix.rows * matrix.columns, [&](const Index& item) { body(item % matrix.rows, item / matrix.rows); });
}

void Team::sync() const {
  size < k.workgroup_size() && size <= k.subgroup_width() ? k.subgroup_barrier() : k.barrier();
}

Matrix Team::shared(const NumberType& type, int rows, int columns) const {
  const int stride = column_stride(rows, columns);
  const Index first = k.local_index() / size * stride * columns;
  return {k.shared(type.dtype, k.workgroup_size() / size * stride * columns * type.parts()), type, rows, columns,
          [=](const Index& row, const Index& column) { return first + column * stride + row; }};
}

int64_t Team::shared_bytes(const NumberType& type, int rows, int columns) {
  return type.bytes(column_stride(rows, columns) * columns);
}

bool Teams::fit(const Capabilities& capabilities) const {
  return size <= capabilities.max_workgroup_size && shared_bytes <= shared_room(capabilities);
}

void for_each_team(Recipe& recipe, std::string_view name, const Teams& teams, FunctionRef<void(const Team&)> body) {
  const Capabilities& capabilities = recipe.capabilities();
  const int64_t room = std::min<int64_t>(shared_room(capabilities), 40 << 10);
  const int64_t wanted = (capabilities.simd_loops ? 256 : 128) / teams.size;
  const int together =
      floor_power_of_two(std::max<int64_t>(std::min(wanted, room / std::max<int64_t>(teams.shared_bytes, 1)), 1));
  recipe.kernel(name, {ceil_div(teams.jobs, together), together * teams.size}, [&](const Builder& k) {
    const Index job = k.workgroup_index() * together + k.local_index() / teams.size;
    body({k, teams.size, k.local_index() % teams.size, job, is_multiple(teams.jobs, together) || job < teams.jobs});
  });
}

int capacity_for(Recipe& recipe, const Index& size) {
  int capacity = 4;
  while (recipe.hints().decide(size > capacity)) capacity *= 2;
  return capacity;
}

int strip_team_size(Recipe& recipe, const Index& rows) {
  const Capabilities& capabilities = recipe.capabilities();
  const bool is_tall = !capabilities.slow_compiler && recipe.hints().decide(rows > 512);
  return std::min(is_tall ? 1024 : 256, capabilities.max_workgroup_size);
}

}  // namespace treadle::kernels::dense
