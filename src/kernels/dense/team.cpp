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

std::function<Value(const Index&)> Team::sum_each(std::vector<Value> values) const {
  const int count = static_cast<int>(values.size());
  // Shuffles leave up to 16 partial sums of each, for one trip through shared memory.
  const int together = k.subgroup_width() * 16 >= size ? std::min(size, k.subgroup_width()) : size;
  const int parts = size / together;
  const Buffer partials = k.shared(values[0].dtype(), k.workgroup_size() / together * count);
  const Index first = k.local_index() / size * count * parts;
  for (Value& value : values) value = reduce_across(k, Reducer::sum, value, together);
  for (int i = 0; i < count; ++i)
    partials.store(first + i * parts + rank / together, values[i], equal(rank % together, 0));
  sync();
  return [=](const Index& which) {
    Value sum = partials.load(first + which * parts);
    for (int part = 1; part < parts; ++part) sum = sum + partials.load(first + which * parts + part);
    return sum;
  };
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

HeldRows::HeldRows(const Team& team, const NumberType& type, int rows, int columns)
    : team_(team), rows_(rows), columns_(columns), transposed_(team.shared(type, columns, rows)) {}

std::vector<Number> HeldRows::load(FunctionRef<Number(const Index&, const Index&)> element) const {
  for (int first = 0; first < rows_ * columns_; first += team_.size) {
    const Index item = min(first + team_.rank, rows_ * columns_ - 1);
    transposed_.store(item % columns_, item / columns_, element(item / columns_, item % columns_));
  }
  team_.sync();
  std::vector<Number> row(columns_);
  for (int j = 0; j < columns_; ++j) row[j] = transposed_.load(j, team_.rank, team_.rank < rows_);
  return row;
}

void HeldRows::store(const Index& place, const std::vector<Number>& row,
                     FunctionRef<void(const Index&, const Index&, const Number&)> write) const {
  for (int j = 0; j < columns_; ++j) transposed_.store(j, place, row[j], place < rows_);
  team_.sync();
  for (int first = 0; first < rows_ * columns_; first += team_.size) {
    const Index item = first + team_.rank;
    team_.k.when(item < rows_ * columns_,
                 [&] { write(item / columns_, item % columns_, transposed_.load(item % columns_, item / columns_)); });
  }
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
  recipe.kernel(
      name, {ceil_div(teams.jobs, together), together * teams.size, 1, teams.resident_workgroups},
      [&](const Builder& k) {
        const Index job = k.workgroup_index() * together + k.local_index() / teams.size;
        body({k, teams.size, k.local_index() % teams.size, job, is_multiple(teams.jobs, together) || job < teams.jobs});
      });
}

int capacity_for(sym::Hints& hints, const Index& size) {
  int capacity = 4;
  while (hints.decide(size > capacity)) capacity *= 2;
  return capacity;
}

int strip_team_size(Recipe& recipe, const Index& rows) {
  const Capabilities& capabilities = recipe.capabilities();
  const bool is_tall = !capabilities.slow_compiler && recipe.hints().decide(rows > 512);
  return std::min(is_tall ? 1024 : 256, capabilities.max_workgroup_size);
}

}  // namespace treadle::kernels::dense
