#include "kernels/sparse/tiles.h"

#include "ir/assembler.h"
#include "kernels/reduce/reduce.h"

namespace treadle::kernels::sparse {
namespace {

/// How many loads an invocation has under way at once.
int load_batch(const Builder& k, int wanted) {
  const Capabilities& capabilities = k.assembler().capabilities();
  return capabilities.slow_compiler || capabilities.simd_loops ? 1 : wanted;
}

}  // namespace

Sums::Sums(const Builder& k, const ProductProblem& problem, Index first_column, int width)
    : k_(k), problem_(problem), first_column_(std::move(first_column)) {
  for (int i = 0; i < width; ++i) sums_.emplace_back(k, problem.x.type().of(k, 0));
}

void Sums::add_entries(const Index& begin, const Index& end) const {
  const int batch = load_batch(k_, 4);
  k_.loop(ceil_div(max(end - begin, 0), batch), [&](const Index& step) {
    for (int i = 0; i < batch; ++i) {
      const Index entry = begin + step * batch + i;
      const Condition exists = i == 0 ? Condition(true) : entry < end;
      const Number value = problem_.a.values.load(k_, {entry}, exists);
      const Index row = problem_.a.column(k_, entry, exists);
      for (int j = 0; j < std::ssize(sums_); ++j)
        sums_[j].set(multiply_add(value, problem_.x.load(k_, {row, first_column_ + j}, exists), sums_[j].get()));
    }
  });
}

void Sums::for_each(FunctionRef<void(const Index&, const Number&)> use) const {
  for (int j = 0; j < std::ssize(sums_); ++j) use(first_column_ + j, sums_[j].get());
}

Tiles::Tiles(Recipe& recipe, const ProductProblem& problem, int granules)
    : problem_(problem), granules_(granules), count_(ceil_div(problem.granule_rows.shape[0] - 1, granules)) {
  recipe.cover(count_ * granules * granule);
  const NumberType type = problem.x.type();
  if (problem.has_long_rows) parts_ = recipe.scratch(type.dtype, 2 * count_ * problem.x.shape()[1] * type.parts());
}

Index Tiles::rows_before(const Builder& k, const Index& tile) const {
  const Index place = min(tile * granules_, problem_.granule_rows.shape[0] - 1);
  return k.index(problem_.granule_rows.load(k, {place}, true), problem_.a.count() + 1);
}

Index Tiles::entries_before(const Builder& k, const Index& tile) const {
  return min(tile * granules_ * granule - rows_before(k, tile), problem_.a.entries());
}

Tiles::Tile Tiles::at(const Builder& k, const Index& number) const {
  const Index first_row = rows_before(k, number);
  const Index end_row = rows_before(k, number + 1);
  if (problem_.has_long_rows)
    return {number, first_row, end_row, entries_before(k, number), entries_before(k, number + 1)};
  return {number, first_row, end_row, problem_.a.start(k, first_row), problem_.a.start(k, end_row)};
}

Index Tiles::start(const Builder& k, const Tile& tile, const Index& row) const {
  if (!problem_.has_long_rows) return problem_.a.start(k, row);
  return min(max(problem_.a.start(k, min(row, problem_.a.count())), tile.first_entry), tile.end_entry);
}

Index Tiles::place_of_part(const Index& tile, const Condition& goes_on, const Index& column) const {
  return (goes_on.indicator() * count_ + tile) * problem_.x.shape()[1] + column;
}

void Tiles::store(const Builder& k, const Tile& tile, const Index& row, const Index& column, const Number& sum) const {
  if (!problem_.has_long_rows) return problem_.y.store(k, {row, column}, sum);
  const Condition goes_on = equal(row, tile.end_row);
  const Condition is_part = goes_on || equal(row, tile.first_row);
  problem_.x.type().store(parts_.in(k), place_of_part(tile.number, goes_on, column), sum, is_part);
  problem_.y.store(k, {row, column}, sum, !is_part);
}

void Tiles::join_parts(Recipe& recipe, int team) const {
  if (!problem_.has_long_rows) return;
  constexpr int size = 256;
  const NumberType type = problem_.x.type();
  const Index& columns = problem_.x.shape()[1];
  const Index jobs = count_ * columns;
  recipe.cover(jobs * team);
  recipe.kernel("sparse_join", {ceil_div(jobs, size / team), size}, [&](const Builder& k) {
    const Index job = k.global_index() / team;
    const Index member = k.local_index() % team;
    const Index tile = min(job / columns, count_ - 1);
    const Index row = rows_before(k, tile);
    const Condition ends_row = job < jobs && row < rows_before(k, tile + 1);
    const auto part = [&](const Index& of_tile, bool goes_on, const Condition& guard) {
      return type.load(parts_.in(k), place_of_part(of_tile, goes_on, job % columns), guard);
    };
    const Index first = (problem_.a.start(k, row) + row) / (granules_ * granule) + member;
    const int batch = load_batch(k, 16);
    const NumberVariable sum(k, part(tile, false, ends_row && equal(member, 0)));
    k.loop(ceil_div(select(ends_row, max(tile - first, 0), 0), batch * team), [&](const Index& step) {
      for (int i = 0; i < batch; ++i) {
        const Index earlier = first + (step * batch + i) * team;
        sum.set(sum.get() + part(earlier, true, earlier < tile));
      }
    });
    const Number total =
        map_parts(sum.get(), [&](const Value& own) { return reduce_across(k, Reducer::sum, own, team); });
    problem_.y.store(k, {row, job % columns}, total, ends_row && equal(member, 0));
  });
}

}  // namespace treadle::kernels::sparse
