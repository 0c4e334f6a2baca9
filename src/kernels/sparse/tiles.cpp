#include "kernels/sparse/tiles.h"

#include "kernels/reduce/reduce.h"

namespace treadle::kernels::sparse {

Sums::Sums(const Builder& k, const ProductProblem& problem, Index first_column, int width)
    : k_(k), problem_(problem), first_column_(std::move(first_column)) {
  for (int i = 0; i < width; ++i) sums_.emplace_back(k, problem.x.type().of(k, 0));
}

void Sums::add_entries(const Index& begin, const Index& end, int stride, int batch) const {
  k_.loop(ceil_div(max(end - begin, 0), stride * batch), [&](const Index& step) {
    for (int i = 0; i < batch; ++i) {
      const Index entry = begin + (step * batch + i) * stride;
      const Condition exists = i == 0 ? Condition(true) : entry < end;
      const Number value = problem_.a.values.load(k_, {entry}, exists);
      const Index row = problem_.a.column(k_, entry, exists);
      for (int j = 0; j < std::ssize(sums_); ++j)
        sums_[j].set(multiply_add(value, problem_.x.load(k_, {row, first_column_ + j}, exists), sums_[j].get()));
    }
  });
}

void Sums::add(FunctionRef<Number(const Index&)> term) const {
  for (int j = 0; j < std::ssize(sums_); ++j) sums_[j].set(sums_[j].get() + term(first_column_ + j));
}

void Sums::for_each(FunctionRef<void(const Index&, const Number&)> use) const {
  for (int j = 0; j < std::ssize(sums_); ++j) use(first_column_ + j, sums_[j].get());
}

Tiles::Tiles(Recipe& recipe, const ProductProblem& problem, int granules, int team)
    : problem_(problem), granules_(granules), count_(ceil_div(problem.granule_rows.shape[0] - 1, granules)) {
  recipe.cover(count_ * granules * granule);
  if (problem.has_long_rows) find_carries(recipe, team);
}

Index Tiles::rows_before(const Builder& k, const Index& tile) const {
  const Index place = min(tile * granules_, problem_.granule_rows.shape[0] - 1);
  return k.index(problem_.granule_rows.load(k, {place}, true), problem_.a.count() + 1);
}

Index Tiles::entries_before(const Builder& k, const Index& tile) const {
  return min(tile * granules_ * granule - rows_before(k, tile), problem_.a.entries());
}

Tiles::Tile Tiles::at(const Builder& k, const Index& tile) const {
  const Index first_row = rows_before(k, tile);
  return {first_row, rows_before(k, tile + 1),
          problem_.has_long_rows ? entries_before(k, tile) : problem_.a.start(k, first_row)};
}

Index Tiles::first_tile_of(const Builder& k, const Index& row) const {
  return (problem_.a.start(k, row) + row) / (granules_ * granule);
}

Number Tiles::carry(const Builder& k, const Index& tile, const Index& column, const Condition& guard) const {
  return problem_.x.type().load(carries_.in(k), tile * problem_.x.shape()[1] + column, guard);
}

void Tiles::find_carries(Recipe& recipe, int team) {
  constexpr int size = 256;
  const NumberType type = problem_.x.type();
  const Index& columns = problem_.x.shape()[1];
  const Index jobs = count_ * columns;
  carries_ = recipe.scratch(type.dtype, jobs * type.parts());
  recipe.cover(jobs * team);
  recipe.kernel("sparse_carries", {ceil_div(jobs, size / team), size}, [&](const Builder& k) {
    const Index job = k.global_index() / team;
    const Index member = k.local_index() % team;
    const Index tile = min(job / columns, count_ - 1);
    const Index begin = max(problem_.a.start(k, rows_before(k, tile + 1)), entries_before(k, tile));
    const Sums sums(k, problem_, job % columns, 1);
    sums.add_entries(begin + member, entries_before(k, tile + 1), team, load_batch(recipe.capabilities()));
    sums.for_each([&](const Index&, const Number& sum) {
      type.store(carries_.in(k), job, sum_across(k, sum, team), job < jobs && equal(member, 0));
    });
  });
}

Number sum_across(const Builder& k, const Number& number, int team) {
  return map_parts(number, [&](const Value& part) { return reduce_across(k, Reducer::sum, part, team); });
}

}  // namespace treadle::kernels::sparse
